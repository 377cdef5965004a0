"""Dealing at random from a set of cards, for sampling what a seat cannot see."""

import numpy as np

from ...common.bits import count
from ...common.compiler import kernel
from .chance import below


@kernel
def some_of(cards: int, wanted: int, key: np.uint64) -> int:
    """`wanted` of these cards, each choice as likely as any other, or all if there are fewer."""
    chosen = 0
    for position in range(min(wanted, count(cards))):
        rest = cards
        for _ in range(below(key, position, count(cards))):
            rest &= rest - 1
        chosen |= rest & -rest
        cards &= ~chosen
    return chosen
