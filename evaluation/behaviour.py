"""How each agent plays: what is counted at every move, and the rates that are reported."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..agents.loop import GameLoop, Moves, Watcher
from ..agents.schedule import Schedule
from ..common.arrays import Array, Record
from ..common.compiler import inlined, kernel
from ..envs.core.events import FORFEITED
from ..envs.core.game import PerGame
from .description import DESCRIPTIONS


class Rate(NamedTuple):
    """One count over another. Naming a count here makes it a field of the agents' records."""

    times: str
    out_of: str
    meaning: str
    is_share: bool = True


@kernel
def _ignore_move(move: Record, own: Record, mover: Record) -> None:
    pass


@kernel
def _ignore_result(state: Record, owners: Array, counts: Array) -> None:
    pass


class Behaviour(NamedTuple):
    rates: Mapping[str, Rate]
    count_move: Callable[[Record, Record, Record], None] = _ignore_move
    """`count_move(move, own, mover)`: a description, with the counts of its `seat` and of the
    seat to act."""
    count_result: Callable[[Record, Array, Array], None] = _ignore_result
    """`count_result(state, owners, counts)`, after every move. `owners` has each seat's row."""

    @property
    def count_type(self) -> np.dtype[np.void]:
        return np.dtype([(name, np.int64) for name in self.counts(self.rates) or ["nothing"]])

    def counts(self, rates: Iterable[str]) -> list[str]:
        """The names of what must be counted for these rates."""
        return sorted({name for rate in rates for name in self.rates[rate][:2]})


BEHAVIOUR: PerGame[Behaviour] = PerGame(
    "evaluation.{game}.behaviour:BEHAVIOUR", lambda _: Behaviour({})
)


def blank_counts(schedule: Schedule, rows: int) -> Array:
    return np.zeros((rows, len(schedule.agents)), BEHAVIOUR[schedule.rules.game].count_type)


class BehaviourCounts(Watcher):
    def __init__(self, schedule: Schedule) -> None:
        self.counts = blank_counts(schedule, len(schedule) // schedule.games_a_block)
        """[block, agent] records."""
        self._move = DESCRIPTIONS[schedule.rules.game].blank(1)
        self._count = _counting_loop(*counters_for(schedule.rules.game))

    def before(self, loop: GameLoop, moves: Moves) -> None:
        self._count_all(loop, moves, are_played=False)

    def after(self, loop: GameLoop, moves: Moves) -> None:
        self._count_all(loop, moves, are_played=True)

    def _count_all(self, loop: GameLoop, moves: Moves, are_played: bool) -> None:
        rows, games, _, actions, _ = moves.where(moves.actions != FORFEITED)
        owners, blocks = loop.schedule.owners[games], games // loop.schedule.games_a_block
        states = loop.tables.states
        self._count(states, rows, actions, are_played, owners, blocks, self.counts, self._move)


@functools.cache
def counters_for(game: str) -> tuple[Callable[..., None], Callable[..., None]]:
    """The kernels for before and after a move. The first needs a blank `move` to write in."""
    describe, count_move = DESCRIPTIONS[game].describe, BEHAVIOUR[game].count_move
    is_wanted = count_move is not _ignore_move

    @inlined
    def before(state: Record, action: int, owners: Array, counts: Array, move: Record) -> None:
        if is_wanted and describe(state, action, move):
            count_move(move, counts[owners[move.seat]], counts[owners[state.seat]])

    return before, BEHAVIOUR[game].count_result


@functools.cache
def _counting_loop(before: Callable[..., None], after: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def count_moves(
        states: Array,
        rows: Array,
        actions: Array,
        are_played: bool,
        owners: Array,
        blocks: Array,
        counts: Array,
        move: Array,
    ) -> None:
        for at in range(len(rows)):
            if are_played:
                after(states[rows[at]], owners[at], counts[blocks[at]])
            else:
                before(states[rows[at]], actions[at], owners[at], counts[blocks[at]], move[0])

    return count_moves
