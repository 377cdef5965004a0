"""What is counted of how an agent plays Agurk."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.agurk.report import PENALTY, SHOW
from ...envs.agurk.rules import LOWEST_VALUE
from ...envs.core.cards import RANKS
from ...envs.core.state import is_over
from ..behaviour import Behaviour, Rate

_KING = RANKS - 2


@kernel
def _tally_event(state: Record, event: Record, owners: Array, counts: Array) -> None:
    own = counts[owners[event.seat]]
    if event.kind == SHOW:
        rank = (event.card - 1) % RANKS
        own.rounds += 1
        own.last_values += rank + LOWEST_VALUE
        own.aces_and_kings += rank >= _KING
    elif event.kind == PENALTY:
        own.rounds_lost += 1


@kernel
def _tally_game(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    if is_over(state):
        for each in range(state.players):
            own = counts[owners[each]]
            own.games += 1
            own.points += state.scores[each]
            own.agurks += state.scores[each] >= state.limit


BEHAVIOUR = Behaviour(
    _tally_game,
    {
        "last_card": Rate("last_values", "rounds", "mean value of its last card", False),
        "ace_or_king": Rate("aces_and_kings", "rounds", "rounds ended with an ace or a king"),
        "rounds_lost": Rate("rounds_lost", "rounds", "rounds in which it scored"),
        "penalty_points": Rate("points", "games", "mean penalty points a game", False),
        "agurk": Rate("agurks", "games", "games in which it reached the limit"),
    },
    tally_event=_tally_event,
)
