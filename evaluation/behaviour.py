"""How each agent plays: what is counted at every move, and the rates that are reported."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ..agents.loop import GameLoop, Moves, Watcher
from ..agents.schedule import Schedule
from ..common.arrays import Array, Record
from ..common.compiler import inlined, kernel
from ..envs.core.events import ALL, FORFEITED
from ..envs.core.game import Game, PerGame, game_of

Tally: TypeAlias = Callable[[Record, int, int, Array, Array], None]
"""`tally(state, seat, action, owners, counts)`, where `owners` gives each seat's row of counts."""


class Rate(NamedTuple):
    times: str
    out_of: str
    meaning: str
    is_share: bool = True


@kernel
def count_nothing(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    pass


@kernel
def _ignore_event(state: Record, event: Record, owners: Array, counts: Array) -> None:
    pass


class Behaviour(NamedTuple):
    tally: Tally
    """Counts the move that `seat` has just made."""
    rates: Mapping[str, Rate]
    tally_event: Callable[[Record, Record, Array, Array], None] = _ignore_event
    """`tally_event(state, event, owners, counts)`: each of its events, with every card known."""

    @property
    def count_type(self) -> np.dtype[np.void]:
        return np.dtype([(name, np.int64) for name in self.counts(self.rates) or ["nothing"]])

    def counts(self, rates: Iterable[str]) -> list[str]:
        """The names of what must be counted for these rates."""
        return sorted({name for rate in rates for name in self.rates[rate][:2]})


BEHAVIOUR: PerGame[Behaviour] = PerGame(
    "evaluation.{game}.behaviour:BEHAVIOUR", lambda _: Behaviour(count_nothing, {})
)


def blank_counts(schedule: Schedule, rows: int) -> Array:
    return np.zeros((rows, len(schedule.agents)), BEHAVIOUR[schedule.rules.game].count_type)


class BehaviourCounts(Watcher):
    def __init__(self, schedule: Schedule) -> None:
        self.counts = blank_counts(schedule, len(schedule) // schedule.games_a_block)
        """[block, agent] records."""
        count, self._events = counter_for(game_of(schedule.rules))
        self._count_moves = _counting_loop(count)

    def after(self, loop: GameLoop, moves: Moves) -> None:
        rows, games, seats, actions, _ = moves.where(moves.actions != FORFEITED)
        owners, blocks = loop.schedule.owners[games], games // loop.schedule.games_a_block
        move = (loop.tables.states, rows, seats, actions, owners)
        self._count_moves(*move, blocks, self.counts, self._events)


def counter_for(game: Game) -> tuple[Callable[..., None], Array]:
    """The kernel `count(state, seat, action, owners, counts, events)` and its buffer `events`."""
    behaviour, events = (
        BEHAVIOUR[game.name],
        np.zeros(game.events.most_a_move, game.events.row_type),
    )
    return _compile_counter(game.events.report, behaviour.tally, behaviour.tally_event), events


@functools.cache
def _compile_counter(
    report: Callable[..., int], tally: Tally, tally_event: Callable[..., None]
) -> Callable[..., None]:
    @inlined
    def count(
        state: Record, seat: int, action: int, owners: Array, counts: Array, events: Array
    ) -> None:
        for index in range(report(state, seat, action, ALL, events)):
            tally_event(state, events[index], owners, counts)
        tally(state, seat, action, owners, counts)

    return count


@functools.cache
def _counting_loop(count: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def count_moves(
        states: Array,
        rows: Array,
        seats: Array,
        actions: Array,
        owners: Array,
        blocks: Array,
        counts: Array,
        events: Array,
    ) -> None:
        for at in range(len(rows)):
            count(states[rows[at]], seats[at], actions[at], owners[at], counts[blocks[at]], events)

    return count_moves
