"""What each seat at each table is owed, and the decision that it will be credited to."""

from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.compiler import inlined, kernel
from .decisions import GAME_OVER, PENDING, Decisions

NO_ROW = -1


class Accounts(NamedTuple):
    """Each is [tables, seats]."""

    latest: Array
    """The row of the seat's latest decision in its learner's buffer, or NO_ROW."""
    reward: Array
    transfer: Array

    @classmethod
    def empty(cls, tables: int, seats: int) -> "Accounts":
        owed = np.zeros((2, tables, seats), np.float32)
        return cls(np.full((tables, seats), NO_ROW), owed[0], owed[1])


class Outcomes(NamedTuple):
    """The columns of `Decisions` that later moves fill in."""

    reward: Array
    transfer: Array
    following: Array

    @classmethod
    def of(cls, decisions: Decisions) -> "Outcomes":
        return cls(decisions.reward, decisions.transfer, decisions.following)


@kernel
def link(accounts: Accounts, out: Outcomes, first: int, tables: Array, seats: Array) -> None:
    """Open a row for the seat to act at each of `tables`, from `first` on."""
    for index, table in enumerate(tables):
        row, seat = first + index, seats[table]
        _settle(accounts, out, table, seat, row)
        out.reward[row] = out.transfer[row] = 0
        out.following[row] = PENDING
        accounts.latest[table, seat] = row


@kernel
def settle(
    accounts: Accounts, out: Outcomes, tables: Array, learners: Array, learner: int, following: int
) -> None:
    """Credit this learner's seats at `tables`. `following` is GAME_OVER or PENDING."""
    for table in tables:
        for seat in range(learners.shape[1]):
            if learners[table, seat] == learner:
                _settle(accounts, out, table, seat, following)
                if following == GAME_OVER:
                    accounts.latest[table, seat] = NO_ROW


@inlined
def _settle(accounts: Accounts, out: Outcomes, table: int, seat: int, following: int) -> None:
    row = accounts.latest[table, seat]
    if row != NO_ROW:
        out.reward[row] += accounts.reward[table, seat]
        out.transfer[row] += accounts.transfer[table, seat]
        out.following[row] = following
    accounts.reward[table, seat] = accounts.transfer[table, seat] = 0


@kernel
def pay_teams(accounts: Accounts, rewards: Array, teams: Array) -> None:
    """Each seat is owed the rewards of its whole team. `teams` holds each seat's as bits."""
    for table in range(len(rewards)):
        for seat in range(rewards.shape[1]):
            if rewards[table, seat] != 0:
                for member in range(rewards.shape[1]):
                    if teams[table, seat] >> member & 1:
                        accounts.reward[table, member] += rewards[table, seat]


@kernel
def pass_on(
    accounts: Accounts, amounts: Array, tables: Array, seats: Array, teams: Array, takers: Array
) -> None:
    """Each mover's partners pay its amount, and the other teams that wait share it.

    `takers` has the seats that take part, as bits.
    """
    for index, table in enumerate(tables):
        mover, waiting, sides = seats[table], 0, 0
        partners = teams[table, mover] & takers[index] & ~(1 << mover)
        rivals = takers[index] & ~teams[table, mover]
        for seat in range(teams.shape[1]):
            if rivals >> seat & 1 and accounts.latest[table, seat] != NO_ROW:
                sides += teams[table, seat] & waiting == 0
                waiting |= 1 << seat
        for seat in range(teams.shape[1]):
            if waiting >> seat & 1:
                accounts.transfer[table, seat] += amounts[index] / sides
            elif partners >> seat & 1:
                accounts.transfer[table, seat] -= amounts[index]
