"""How each agent plays: what is counted at every move, and the rates that are reported."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ..common.arrays import Array, Record
from ..common.compiler import inlined, kernel
from ..envs.core.events import ALL
from ..envs.core.game import Game, PerGame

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
    later_rates: tuple[str, ...] = ()
    """Those whose counts are not in the first version of a tournament's progress files."""

    @property
    def count_type(self) -> np.dtype[np.void]:
        return np.dtype([(name, np.int64) for name in self.counts(self.rates) or ["nothing"]])

    def counts(self, rates: Iterable[str]) -> list[str]:
        """The names of what must be counted for these rates."""
        return sorted({name for rate in rates for name in self.rates[rate][:2]})


BEHAVIOUR: PerGame[Behaviour] = PerGame(
    "evaluation.{game}.behaviour:BEHAVIOUR", lambda _: Behaviour(count_nothing, {})
)


def counter_for(game: Game) -> tuple[Callable[..., None], Array]:
    """The kernel `count(state, seat, action, owners, counts, room)`, and `room` for its events."""
    behaviour, room = BEHAVIOUR[game.name], np.zeros(game.events.most_a_move, game.events.row_type)
    return _compile_counter(game.events.report, behaviour.tally, behaviour.tally_event), room


@functools.cache
def _compile_counter(
    report: Callable[..., int], tally: Tally, tally_event: Callable[..., None]
) -> Callable[..., None]:
    @inlined
    def count(
        state: Record, seat: int, action: int, owners: Array, counts: Array, room: Array
    ) -> None:
        for index in range(report(state, seat, action, ALL, room)):
            tally_event(state, room[index], owners, counts)
        tally(state, seat, action, owners, counts)

    return count
