"""Agurk's `heuristic`: guard the low card, count the high ones, and shed them in time."""

from ..envs.bits import lowest
from ..envs.cards import RANKS
from ..envs.compiler import Record, kernel
from ..envs.loops import Array
from ..envs.reading import marked
from .agurk_moves import cards_held, highest, unseen_above
from .script import script


@script("agurk")
def heuristic(seen: Record, legal: Array, out: Array) -> None:
    out[_choose(seen, marked(legal, RANKS))] = 1


@kernel
def _choose(seen: Record, legal: int) -> int:
    held = marked(seen.hand, RANKS)
    spare = legal & ~(held & -held)
    if not spare:
        return int(lowest(legal))
    top = highest(spare)
    others = spare & ~(1 << top)
    if others and cards_held(seen) > 2 and unseen_above(seen, top) == 0 and seen.hand[top] < 0.3:
        return highest(others)
    return top
