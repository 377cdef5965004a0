"""What the trainer needs of a game."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...agents.contract import Policy
from ...agents.neural.encoding import Encoding
from ...common.arrays import Array
from ..buffer import Decisions, Widths


class Outcome(NamedTuple):
    """Of one move at each table."""

    rewards: Array
    ended: Array
    truncated: Array


class Games(Protocol):
    """Some of a run's tables, each dealt again as soon as its game ends."""

    seats: Array
    """The seat to act at each."""

    def reseed(self, generator: np.random.Generator) -> None:
        """Called before each batch, so that opponents' random streams need no saving."""

    def learners_tables(self) -> Array:
        """Where the learner is to act."""

    def describe(self, tables: Array, out: Decisions, choices: Array) -> Array:
        """Give each action its choice. Return the tables with several, each in a row of `out`."""

    def step(self, actions: Array) -> Outcome:
        """Play the learner's actions, and the opponents' at the other tables."""

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs, with a row for each table."""

    def restore(self, arrays: dict[str, Array]) -> Array:
        """Returns the tables whose games could not go on, and were dealt anew."""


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

    def games(self, numbers: Array, seed: int, encoding: Encoding, widths: Widths) -> Games:
        """The tables with these numbers."""

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        """Curves to log, by name."""
