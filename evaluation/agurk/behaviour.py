"""What is counted of how an agent plays Agurk."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.agurk.rules import LOWEST_VALUE, PLAYED, TRICK_ENDED
from ...envs.core.cards import NO_CARD, RANKS
from ...envs.core.state import is_over
from ..behaviour import Behaviour, Rate

_KING = RANKS - 2


@kernel
def _count_result(state: Record, owners: Array, counts: Array) -> None:
    if state.event == PLAYED or state.event == TRICK_ENDED:
        return
    for seat in range(state.players):
        own = counts[owners[seat]]
        if state.shown[seat] != NO_CARD:
            rank = state.shown[seat] % RANKS
            own.rounds += 1
            own.last_values += rank + LOWEST_VALUE
            own.aces_and_kings += rank >= _KING
        own.rounds_lost += state.penalties[seat] != 0
        if is_over(state):
            own.games += 1
            own.points += state.scores[seat]
            own.agurks += state.scores[seat] >= state.limit


BEHAVIOUR = Behaviour(
    {
        "last_card": Rate("last_values", "rounds", "mean value of its last card", False),
        "ace_or_king": Rate("aces_and_kings", "rounds", "rounds ended with an ace or a king"),
        "rounds_lost": Rate("rounds_lost", "rounds", "rounds in which it scored"),
        "penalty_points": Rate("points", "games", "mean penalty points a game", False),
        "agurk": Rate("agurks", "games", "games in which it reached the limit"),
    },
    count_result=_count_result,
)
