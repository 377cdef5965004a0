"""What `search` needs to know of Jug. A playout runs to the end of the game."""

from ..envs.bits import spread
from ..envs.cards import CARDS, RANKS
from ..envs.compiler import Record, kernel
from ..envs.jug.rules import SAY
from ..envs.loops import Array
from ..envs.reading import marked
from ..envs.table import is_over
from .jug_moves import safe_lies, suit_cards, suit_ranks


@kernel
def shortlist(seen: Record, moves: Array) -> None:
    """Keep one move of each kind, since ranks decide nothing."""
    cards = marked(moves, CARDS)
    picks = _first(cards & suit_cards(seen)) | _first(cards & ~suit_cards(seen))
    spread(moves, CARDS, (picks,), (1,))
    if moves[SAY]:
        truth = suit_ranks(seen, seen.picked)
        bait = marked(seen.face_up, RANKS)
        claims = _first(truth) | _first(safe_lies(seen) & ~truth) | bait
        spread(moves[SAY:], RANKS, (claims,), (1,))


@kernel
def _first(bits: int) -> int:
    return bits & -bits


@kernel
def is_settled(state: Record) -> bool:
    return is_over(state)


@kernel
def worth(state: Record) -> float:
    return float(state.rewards[0])
