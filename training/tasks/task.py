"""What the trainer needs of a game."""

from typing import Any, Protocol

from ...agents.contract import Policy
from ...common.arrays import Array
from ...envs.batch import Step


class Arena(Protocol):
    """A batch of tables, with what a critic and a checkpoint need besides."""

    def reset(self) -> Step: ...

    def step(self, actions: Array) -> Step: ...

    def write_privileged(self, tables: Array, out: Array, first_column: int) -> None:
        """Describe, in one row of `out` a table, what its seat to act cannot see."""

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs."""

    def restore(self, arrays: dict[str, Array]) -> Step: ...


class Task(Protocol):
    name: str
    rules: list[dict[str, Any]]
    players: int
    observation_size: int
    actions: int
    privileged: int
    first_logits: tuple[float, ...]
    """How a new policy leans on the last few choices. It is even over the others."""

    def arena(self, tables: int, seed: int, threads: int, hoards: float = 0) -> Arena: ...

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        """Curves to log, by name."""
