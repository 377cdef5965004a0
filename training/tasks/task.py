"""What the trainer needs of a game."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...agents.contract import Policy
from ...agents.neural.encoding import Encoding
from ...common.arrays import Array
from ..config.settings import Settings
from ..rollout.decisions import Decisions, Widths


class Outcome(NamedTuple):
    """Of one move at each table."""

    rewards: Array
    ended: Array
    truncated: Array
    bonuses: dict[int, Array]
    """For each learner that has `shaping`, what it would add to `rewards` in any seat."""


class Reader(Protocol):
    """How a learner sees the game."""

    encoding: Encoding
    widths: Widths
    settings: Settings


class TaskTables(Protocol):
    """Some of a run's tables. `agents` are [tables, seats]: who is fixed there, or NOBODY."""

    seats: Array
    """The seat to act at each."""

    def reseed(self, generator: np.random.Generator) -> None:
        """Called before each batch, so that the fixed agents' random streams need no saving."""

    def deal(self, tables: Array, agents: Array, games_before: Array) -> None:
        """Begin a game at these tables, which follows so many others of its series."""

    def describe(self, tables: Array, reader: Reader, out: Decisions, choices: Array) -> Array:
        """Give each action its choice. Return the tables with several, each in a row of `out`."""

    def step(self, actions: Array) -> Outcome:
        """Play the learners' actions, and the fixed agents' at the other tables."""

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs, with a row for each table."""

    def restore(self, arrays: dict[str, Array], agents: Array) -> Array:
        """Returns the tables whose games cannot go on."""


class Task(Protocol):
    name: str
    rules: list[dict[str, Any]]
    players: int
    observation_size: int
    actions: int
    privileged: int
    event_width: int
    first_logits: tuple[float, ...]
    table_bytes: int
    """The most memory that one table takes while it is stepped."""
    runs_users_code: bool
    """If so, its tables are played on one thread."""
    opponent_checksums: dict[str, str]
    """Of the fixed agents that are checkpoints, by their names."""

    def tables(self, numbers: Array, seed: int) -> TaskTables:
        """The tables with these numbers."""

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        """Curves to log, by name."""
