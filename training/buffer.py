"""The record of the learner's decisions, with each seat's linked in the order it made them."""

from typing import NamedTuple

import numpy as np
import torch

from ..common.arrays import Array
from ..common.compiler import kernel
from .advantages import GAME_OVER, NO_ROW, PENDING


class Decisions(NamedTuple):
    """One row for each move at which the learner had more than one choice."""

    features: Array
    """The policy's inputs, then the privileged features that only the critic is given."""
    available: Array
    probabilities: Array
    choice: Array
    reward: Array
    """All that the seat earned from this decision up to its next."""
    following: Array
    """The row of the seat's next decision, GAME_OVER or PENDING."""
    waiting: Array
    """[rows, seats]: the other seats' latest rows when this one was decided, or NO_ROW."""

    @classmethod
    def empty(
        cls, rows: int, features: int, choices: int, seats: int, pinned: bool = False
    ) -> "Decisions":
        def column(dtype: torch.dtype, *shape: int) -> Array:
            return torch.zeros((rows, *shape), dtype=dtype, pin_memory=pinned).numpy()

        return cls(
            features=column(torch.float32, features),
            available=column(torch.bool, choices),
            probabilities=column(torch.float32, choices),
            choice=column(torch.int64),
            reward=column(torch.float32),
            following=column(torch.int64),
            waiting=column(torch.int32, seats),
        )

    def rows(self, start: int, stop: int) -> "Decisions":
        return Decisions(*(column[start:stop] for column in self))


@kernel
def admit(
    decisions: Decisions,
    row: int,
    latest: Array,
    tables: Array,
    seats: Array,
    features: Array,
    choices: Array,
    rows: Array,
) -> int:
    """Add from `row` on those of `tables` that offer a choice, and return the next free row.

    `latest[table, seat]` is the seat's pending row. `rows` gets each table's row, or NO_ROW.
    """
    for index in range(len(tables)):
        table, available = tables[index], decisions.available[row]
        for choice in range(len(available)):
            available[choice] = False
        offered = 0
        for choice in choices[table]:
            if choice >= 0:
                offered += not available[choice]
                available[choice] = True
        rows[index] = NO_ROW
        if offered > 1:
            source, target = features[table], decisions.features[row]
            for column in range(len(source)):
                target[column] = source[column]
            decisions.reward[row] = 0
            decisions.following[row] = PENDING
            for seat in range(latest.shape[1]):
                decisions.waiting[row, seat] = latest[table, seat]
            decisions.waiting[row, seats[table]] = NO_ROW
            if latest[table, seats[table]] != NO_ROW:
                decisions.following[latest[table, seats[table]]] = row
            latest[table, seats[table]] = rows[index] = row
            row += 1
    return row


@kernel
def act(
    chosen: Array, tables: Array, rows: Array, choices: Array, uniforms: Array, actions: Array
) -> None:
    """Draw each table's action evenly from its choice, or from all where it had only one."""
    for index in range(len(tables)):
        choice_of = choices[tables[index]]
        wanted = np.int16(-1 if rows[index] == NO_ROW else chosen[rows[index]])
        if wanted < 0:
            for choice in choice_of:
                wanted = max(wanted, choice)
        members = 0
        for choice in choice_of:
            members += choice == wanted
        skip = int(uniforms[index] * members)
        for action in range(len(choice_of)):
            skip -= choice_of[action] == wanted
            if skip < 0:
                actions[tables[index]] = action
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
