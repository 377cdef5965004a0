"""The rollout buffer: the learner's decisions, each linked to its seat's next."""

from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import Array
from ..common.compiler import inlined, kernel

# In place of the row of the same seat's next decision.
GAME_OVER = -1
PENDING = -2
NO_ROW = -1


class Widths(NamedTuple):
    """What a row of the buffer holds. Its features are the first three, in this order."""

    encoded: int
    summary: int
    privileged: int
    choices: int
    seats: int
    history: int = 0
    event_width: int = 0
    keeps_hands: bool = False

    @property
    def public(self) -> int:
        """The features that the seat itself could know."""
        return self.encoded + self.summary

    def columns(self) -> list[tuple[Any, tuple[int, ...]]]:
        """The type and shape of each of `Decisions`."""
        return [
            (np.float32, (self.public + self.privileged,)),
            (np.bool_, (self.choices,)),
            (np.float32, (self.choices,)),
            (np.int64, ()),
            (np.float32, ()),
            (np.int64, ()),
            (np.int32, (self.seats,)),
            (np.int16, (self.history, self.event_width)),
            (np.int64, (self.seats * self.keeps_hands,)),
        ]


class Decisions(NamedTuple):
    """One row for each move at which the learner had more than one choice."""

    features: Array
    available: Array
    probabilities: Array
    choice: Array
    reward: Array
    """All that the seat earned from this decision up to its next."""
    following: Array
    """The row of the seat's next decision, GAME_OVER or PENDING."""
    waiting: Array
    """[rows, seats]: the other seats' latest rows when this one was decided, or NO_ROW."""
    history: Array
    hands: Array
    """[rows, seats]: each seat's cards as bits, counted from the one that decides."""

    @classmethod
    def empty(cls, rows: int, widths: Widths) -> "Decisions":
        return cls(*(np.zeros((rows, *shape), kind) for kind, shape in widths.columns()))

    def rows(self, start: int, stop: int) -> "Decisions":
        return Decisions(*(column[start:stop] for column in self))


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


@kernel
def link(decisions: Decisions, first: int, latest: Array, tables: Array, seats: Array) -> None:
    """Open a row for each of `tables`, from `first` on. `latest` has each seat's last."""
    for index, table in enumerate(tables):
        row, seat = first + index, seats[table]
        decisions.reward[row] = 0
        decisions.following[row] = PENDING
        for other in range(latest.shape[1]):
            decisions.waiting[row, other] = NO_ROW if other == seat else latest[table, other]
        if latest[table, seat] != NO_ROW:
            decisions.following[latest[table, seat]] = row
        latest[table, seat] = row


@kernel
def act(
    tables: Array, deciding: Array, chosen: Array, choices: Array, uniforms: Array, actions: Array
) -> None:
    """Draw each table's action evenly from its choice.

    `chosen` goes with `deciding`, and the rest of `tables` had only one choice.
    """
    row = 0
    for index, table in enumerate(tables):
        choice_of, wanted = choices[table], np.int16(-1)
        if row < len(deciding) and deciding[row] == table:
            wanted = np.int16(chosen[row])
            row += 1
        else:
            for action in range(len(choice_of)):
                wanted = max(wanted, choice_of[action])
        members = np.int16(0)
        for action in range(len(choice_of)):
            members = np.int16(members + (choice_of[action] == wanted))
        skip = int(uniforms[index] * members)
        for action in range(len(choice_of)):
            skip -= choice_of[action] == wanted
            if skip < 0:
                actions[table] = action
                break


@kernel
def settle(decisions: Decisions, latest: Array, rewards: Array, ended: Array) -> None:
    """Credit each seat's latest decision with its reward, and close finished games."""
    for table in range(len(latest)):
        for seat in range(latest.shape[1]):
            row = latest[table, seat]
            if row != NO_ROW and (ended[table] or rewards[table, seat] != 0):
                decisions.reward[row] += rewards[table, seat]
                if ended[table]:
                    decisions.following[row] = GAME_OVER
                    latest[table, seat] = NO_ROW
