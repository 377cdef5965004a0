"""Tile coding: each position falls in one cell of each of several tilings, coarse to fine.

A logit or a value is the sum of its cells' weights, so a rare position plays as its neighbours do
until it has been seen often enough to differ.
"""

from typing import NamedTuple

import numpy as np

from ...common.compiler import inlined
from ...envs.core.cards import CARDS
from .counts import SUIT_CARDS, Public, private, public

TILINGS = 7
Cells = tuple[int, ...]

# Where each bucket of a count begins.
_EDGES = (
    (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 20, 26, 34),
    (1, 2, 3, 4, 5, 7, 10, 16, 24),
    (1, 2, 3, 5, 9),
    (1, 2, 3, 4, 6, 9),
    (1, 5, 12, 24),
)
_FINE, _COARSE, _PILE, _UNKNOWN, _STOCK = (
    np.searchsorted(edges, np.arange(256), side="right").astype(np.int8) for edges in _EDGES
)
_LONGEST_AGE = 5
MEMORIES = 3 * (_LONGEST_AGE + 1)
# Each of the values' nine tilings has a block of its own. The finest is hashed into two.
_BLOCK_BITS = 20
VALUE_CELLS = 10 << _BLOCK_BITS


class Turn(NamedTuple):
    """What matters of a position besides the cards, for the seat that is to lay."""

    draws: int
    rivals_draws: int
    """In its latest turn, as `drew` gives them."""
    memory: int
    """What the exploiter recalls of the agent's latest draws: how many, and how long ago."""


@inlined
def drew(draws: int) -> int:
    """None, some or all three. A seat that stops early has likely found the suit."""
    return min(draws, 1) + draws // 3


@inlined
def aged(memory: int) -> int:
    return memory + 3 if memory < 3 * _LONGEST_AGE else memory


@inlined
def hashed(key: int, bits: int) -> int:
    return int(np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)))


@inlined
def lay_cells(cards: int, rival: Public, turn: Turn) -> Cells:
    seen, own = public(cards), private(cards)
    pile, junk, draws = seen.share + rival.share, min(own.junk, 2), turn.draws
    stock = _at(_STOCK, _stock_size(seen, rival))
    size, rivals_size = _at(_COARSE, seen.size), _at(_COARSE, rival.size)
    fine, shown_on_pile = _at(_FINE, seen.size), min(seen.known_suit - own.shown_suit, 1)
    # The answers depend on it, so an exploiter must see it too.
    has_laid = min(seen.share, 1)
    return (
        _key((0, size, min(own.suit, 3), min(junk, 1), min(own.shown_suit, 1), draws,
              min(seen.known_suit, 1))),
        _key((12, size, rivals_size, _at(_UNKNOWN, own.suit), _at(_PILE, rival.known_suit),
              _at(_COARSE, pile), min(own.laid_suit, 2), min(draws, 1))),
        _key((1, fine, min(own.suit, 4), junk, min(own.shown_suit, 1), draws, rivals_size,
              min(pile, 2), stock)),
        _key((2, size, min(own.suit, 2), draws, rivals_size, min(rival.unknown, 3),
              min(rival.known_suit, 1), turn.memory)),
        _key((3, size, min(own.shown_suit, 3), min(own.hidden_suit, 3), junk, draws,
              _at(_UNKNOWN, seen.unknown), shown_on_pile, min(rival.size, 3),
              min(pile, 1) + has_laid)),
        _key((4, fine, min(own.shown_suit, 2), min(own.hidden_suit, 2), junk, draws,
              min(seen.unknown, 3), rivals_size, min(rival.known_suit, 2), _at(_PILE, pile),
              min(own.laid_suit, 1))),
        _key((5, fine, min(own.shown_suit, 3), min(own.hidden_suit, 3), junk, draws,
              _at(_UNKNOWN, seen.unknown), _at(_FINE, rival.size), min(rival.known_suit, 3),
              _at(_UNKNOWN, rival.unknown), _at(_PILE, pile),
              min(own.laid_suit, 1) + shown_on_pile + has_laid, turn.rivals_draws)),
    )  # fmt: skip


@inlined
def answer_cells(cards: int, layer: Public, turn: Turn) -> Cells:
    """`layer` is as it was before the lay."""
    seen, own = public(cards), private(cards)
    pile, junk, draws = seen.share + layer.share, min(own.junk, 2), turn.draws
    stock = _at(_STOCK, _stock_size(seen, layer))
    size, layers_size = _at(_COARSE, seen.size), _at(_COARSE, layer.size)
    fine, known, has_laid = _at(_FINE, layer.size), layer.known_suit, min(layer.share, 1)
    return (
        _key((6, layers_size, draws, min(known, 1), 0 if junk else min(seen.size, 3))),
        _key((13, layers_size, size, _at(_UNKNOWN, own.suit), _at(_PILE, known),
              _at(_COARSE, pile), min(own.laid_suit, 2), drew(draws))),
        _key((7, fine, draws, min(known, 1), size, min(own.suit, 2), junk, min(pile, 2), stock)),
        _key((8, layers_size, draws, min(known, 1), min(layer.unknown, 3), size, min(own.suit, 2),
              turn.memory)),
        _key((9, layers_size, draws, min(known, 3), _at(_UNKNOWN, layer.unknown), has_laid,
              min(seen.size, 3), min(junk, 1), min(pile, 1))),
        _key((10, fine, draws, min(known, 2), min(layer.unknown, 3), size, min(own.suit, 3), junk,
              min(own.shown_suit, 1), _at(_PILE, pile), min(own.laid_suit, 1))),
        _key((11, fine, draws, min(known, 3), _at(_UNKNOWN, layer.unknown), _at(_FINE, seen.size),
              min(own.shown_suit, 3), min(own.hidden_suit, 3), junk, _at(_UNKNOWN, seen.unknown),
              _at(_PILE, pile), 2 * min(own.laid_suit, 1) + has_laid, turn.rivals_draws)),
    )  # fmt: skip


@inlined
def value_cells(mover: int, other: int, turn: Turn, side: int) -> Cells:
    """The values see both hands. `side` tells whether the agent or its exploiter is to lay."""
    seen, own, rival, theirs = public(mover), private(mover), public(other), private(other)
    pile, laid_suit, draws = seen.share + rival.share, own.laid_suit + theirs.laid_suit, turn.draws
    stock = _stock_size(seen, rival)
    is_cornered = int(stock == 0 or own.suit + theirs.suit + laid_suit == SUIT_CARDS)
    size, rivals_size = _at(_COARSE, seen.size), _at(_COARSE, rival.size)
    finest = _key((
        4 * side + draws, turn.rivals_draws, _at(_PILE, pile),
        _at(_FINE, seen.size), _at(_UNKNOWN, seen.unknown), _suit_kinds(mover),
        _at(_FINE, rival.size), _at(_UNKNOWN, rival.unknown), _suit_kinds(other),
        min(own.laid_suit, 1) + min(seen.known_suit - own.shown_suit, 1) + min(seen.share, 1),
        2 * min(theirs.laid_suit, 1) + min(rival.known_suit - theirs.shown_suit, 1),
    ))  # fmt: skip
    return (
        _cell(0, (side, draws // 3, is_cornered, pile, own.suit, theirs.suit,
                  _at(_COARSE, own.junk), _at(_COARSE, theirs.junk)), (2, 2, 2, 2, 3, 3, 10, 10)),
        _cell(1, (side, draws, laid_suit, _at(_PILE, pile), own.suit, theirs.suit,
                  _at(_FINE, own.junk), _at(_FINE, theirs.junk)), (2, 4, 3, 6, 5, 5, 16, 16)),
        _cell(2, (side, draws, pile, size, rivals_size, own.shown_suit, theirs.shown_suit,
                  own.hidden_suit, theirs.hidden_suit, seen.unknown, rival.unknown),
              (2, 2, 2, 10, 10, 3, 3, 3, 3, 4, 4)),
        _cell(3, (side, _at(_STOCK, stock), laid_suit, own.suit, theirs.suit, size, rivals_size),
              (2, 5, 3, 13, 13, 10, 10)),
        _cell(4, (side, turn.memory, own.suit, theirs.suit, seen.unknown, rival.unknown, size,
                  rivals_size), (2, MEMORIES, 3, 3, 3, 3, 10, 10)),
        # Exact counts, or one card more or less in a large hand would mostly be worth nothing.
        _cell(5, (side, own.junk, own.suit, rivals_size), (2, 40, 13, 10)),
        _cell(6, (side, theirs.junk, theirs.suit, size), (2, 40, 13, 10)),
        _cell(7, (side, pile, laid_suit, size, rivals_size), (2, 32, 6, 10, 10)),
        (8 << _BLOCK_BITS) + hashed(finest, _BLOCK_BITS + 1),
    )  # fmt: skip


@inlined
def _stock_size(one: Public, other: Public) -> int:
    """Every card that is not face up, in a hand or on the pile."""
    return CARDS - 1 - one.size - other.size - one.share - other.share


@inlined
def _suit_kinds(cards: int) -> int:
    own = private(cards)
    return 4 * min(own.shown_suit, 3) + min(own.hidden_suit, 3)


@inlined
def _at(buckets: np.ndarray, number: int) -> int:
    return int(np.int64(buckets[np.uint8(number)]))


@inlined
def _key(digits: tuple[int, ...]) -> int:
    key = 1
    for digit in digits:
        key = key * MEMORIES + digit
    return key


@inlined
def _cell(block: int, digits: tuple[int, ...], limits: tuple[int, ...]) -> int:
    """The digits' place in an array of shape `limits`, each cut off at its last index."""
    place = 0
    for axis in range(len(digits)):
        place = place * limits[axis] + min(digits[axis], limits[axis] - 1)
    return (block << _BLOCK_BITS) + place
