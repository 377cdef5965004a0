"""The rollout buffer: a learner's decisions, each linked to its seat's next."""

import dataclasses
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.compiler import inlined

# In place of the row of the same seat's next decision.
GAME_OVER = -1
PENDING = -2


class Widths(NamedTuple):
    """What a row of the buffer holds. Its inputs are the first four, in this order."""

    encoded: int
    summary: int
    privileged: int
    context: int
    """What the critic is told of the line-up and the series."""
    choices: int
    seats: int
    history: int = 0
    event_width: int = 0
    keeps_hands: bool = False

    @property
    def public(self) -> int:
        """The inputs that the seat itself could know."""
        return self.encoded + self.summary

    @property
    def inputs(self) -> int:
        return self.public + self.privileged + self.context

    def columns(self) -> dict[str, tuple[Any, tuple[int, ...]]]:
        """The type and shape of each column of `Decisions`."""
        return {
            "inputs": (np.float32, (self.inputs,)),
            "history": (np.int16, (self.history, self.event_width)),
            "hands": (np.int64, (self.seats * self.keeps_hands,)),
            "available": (np.bool_, (self.choices,)),
            "seat": (np.int64, ()),
            "episode": (np.int64, ()),
            "probabilities": (np.float32, (self.choices,)),
            "choice": (np.int64, ()),
            "reward": (np.float32, ()),
            "transfer": (np.float32, ()),
            "following": (np.int64, ()),
        }


@dataclasses.dataclass(slots=True)
class Decisions:
    """A row for each move at which a learner had more than one choice.

    Index it as an array: `decisions[rows]`, and `buffer[rows] = decisions`.
    """

    inputs: Array
    """What the seat knows, and then privileged features, which only a critic reads."""
    history: Array
    hands: Array
    """[rows, seats]: each seat's cards as bits, counted from the one that decides."""
    available: Array
    seat: Array
    episode: Array
    """A number of its own for each game, or each series of games."""
    probabilities: Array
    choice: Array
    reward: Array
    """All that the seat earned from this decision up to its next."""
    transfer: Array
    """What other seats passed to it meanwhile, by `Algorithm.appraise`."""
    following: Array
    """The row of the seat's next decision, which is a later one; or GAME_OVER or PENDING."""
    notes: dict[str, Array]
    """The algorithm's own columns."""

    @classmethod
    def empty(
        cls, rows: int, widths: Widths, notes: Mapping[str, tuple[int, ...]] | None = None
    ) -> "Decisions":
        columns = widths.columns().items()
        own = {name: np.zeros((rows, *shape), np.float32) for name, shape in (notes or {}).items()}
        return cls(*[*(np.zeros((rows, *shape), kind) for _, (kind, shape) in columns), own])  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.choice)

    def __getitem__(self, rows: slice | Array) -> "Decisions":
        if isinstance(rows, slice):
            return self._mapped(operator.itemgetter(rows))
        rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return self._mapped(operator.methodcaller("take", rows, axis=0))

    def __setitem__(self, rows: slice | Array, source: "Decisions") -> None:
        columns = source.columns()
        for name, column in self.columns().items():
            column[rows] = columns[name]

    def columns(self) -> dict[str, Array]:
        notes = {f"notes.{name}": column for name, column in self.notes.items()}
        return {name: getattr(self, name) for name in _COLUMNS} | notes

    def finished(self) -> Array:
        """The rows whose outcomes are known. The others come again in the next batch."""
        return np.flatnonzero(self.following != PENDING)

    def _mapped(self, change: Callable[[Array], Array]) -> "Decisions":
        notes = {name: change(column) for name, column in self.notes.items()}
        columns: list[Any] = [*map(change, _columns_of(self)), notes]
        return Decisions(*columns)


_COLUMNS = [field.name for field in dataclasses.fields(Decisions) if field.name != "notes"]
_columns_of = operator.attrgetter(*_COLUMNS)


def capacity(batch: int, tables: int, seats: int) -> int:
    """Rows for a batch, the decisions carried into it, and the step that fills it."""
    return batch + tables * (seats + 1) + 1


@inlined
def mark_available(choices: Array, available: Array) -> bool:
    """Note the choices that some action leads to. Returns whether there are several."""
    for choice in range(len(available)):
        available[choice] = False
    offered = 0
    for choice in choices:
        if choice >= 0:
            offered += not available[choice]
            available[choice] = True
    return offered > 1
