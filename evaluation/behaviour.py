"""How each agent plays: what is counted after every move, and the rates that are reported."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.agurk.rules import LOWEST_VALUE, ROUND_ENDED
from ..envs.core.cards import NO_CARD, RANKS
from ..envs.core.state import is_over
from ..envs.jug.rules import ACCEPT, CALL_JUG, lay_has_extras, lay_is_false

_KING = RANKS - 2


class Rate(NamedTuple):
    times: str
    out_of: str
    meaning: str
    is_share: bool = True


class Behaviour(NamedTuple):
    tally: Callable[[Record, int, int, Array, Array], None]
    """Count the move that `seat` has just made. `owners` gives each seat's row of `counts`."""
    rates: Mapping[str, Rate]

    @property
    def count_type(self) -> np.dtype[np.void]:
        names = {name for rate in self.rates.values() for name in (rate.times, rate.out_of)}
        return np.dtype([(name, np.int64) for name in sorted(names)])

    def summary(self, counts: Array) -> dict[str, float]:
        """The rates from one agent's counts, but for those of things that never came up."""
        named = dict(zip(self.count_type.names or (), counts.tolist(), strict=True))
        return {
            name: named[rate.times] / named[rate.out_of]
            for name, rate in self.rates.items()
            if named[rate.out_of]
        }


@kernel
def _tally_jug(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    if action < ACCEPT:
        return
    layer, answerer = counts[owners[state.layer]], counts[owners[seat]]
    is_several = lay_has_extras(state)
    is_lie = lay_is_false(state) and (state.hide or not is_several)
    layer.lays += 1
    layer.honest += not (is_lie or is_several)
    layer.bluffs += is_lie or is_several
    layer.lies += is_lie
    layer.several += is_several
    layer.caught += state.call_was_right
    answerer.answers += 1
    answerer.calls += action != ACCEPT
    answerer.jug_calls += action == CALL_JUG
    answerer.right_calls += state.call_was_right
    if is_over(state):
        for owner in owners:
            counts[owner].games += 1
            counts[owner].truncated += state.truncated


@kernel
def _tally_agurk(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    if state.event != ROUND_ENDED:
        return
    for each in range(state.players):
        own = counts[owners[each]]
        if state.shown[each] != NO_CARD:
            rank = state.shown[each] % RANKS
            own.rounds += 1
            own.last_values += rank + LOWEST_VALUE
            own.aces_and_kings += rank >= _KING
            own.rounds_lost += state.penalties[each] > 0
        if is_over(state):
            own.games += 1
            own.points += state.scores[each]
            own.agurks += state.scores[each] >= state.limit


BEHAVIOUR = {
    "jug": Behaviour(
        _tally_jug,
        {
            "honest": Rate("honest", "lays", "lays of just the card announced"),
            "lies": Rate("lies", "lays", "lays against which JUG would be right"),
            "several": Rate("several", "lays", "lays with extra cards, laid or hidden"),
            "caught": Rate("caught", "bluffs", "dishonest lays that met the right call"),
            "calls": Rate("calls", "answers", "answers that were calls"),
            "jug_calls": Rate("jug_calls", "calls", "calls that were JUG"),
            "right_calls": Rate("right_calls", "calls", "calls that were right"),
            "truncated": Rate("truncated", "games", "games that reached max_turns"),
        },
    ),
    "agurk": Behaviour(
        _tally_agurk,
        {
            "last_card": Rate("last_values", "rounds", "mean value of its last card", False),
            "ace_or_king": Rate("aces_and_kings", "rounds", "rounds ended with an ace or a king"),
            "rounds_lost": Rate("rounds_lost", "rounds", "rounds in which it scored"),
            "penalty_points": Rate("points", "games", "mean penalty points a game", False),
            "agurk": Rate("agurks", "games", "games in which it reached the limit"),
        },
    ),
}
