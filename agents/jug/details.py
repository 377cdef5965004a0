"""What the `detailed` encoding adds: counts that tell one mixture of bluffs from another.

Above all it counts the seat's own cards that the rival cannot place, which the rival knows too.
Each count is as it was before this turn's picks or lay. Shipped weights depend on every line.
"""

from ...common.arrays import Array, Record
from ...common.bits import above, count, lowest
from ...common.compiler import inlined, kernel
from ...envs.core.cards import ALL_RANKS, CARDS, RANKS
from ...envs.core.fields import Field
from ...envs.core.reading import whole
from ...envs.jug.rules import MAX_DRAWS, SEATS

_HAND = (2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 20, 26)
_FEW = (1, 2, 3)
_UNKNOWN = (1, 2, 3, 4, 6, 9)
_PILE = (1, 2, 3, 5, 9)
_PICKS = (4, 5, 6)
_STOCK = (5, 12, 24)


def _field(name: str, rows: int, steps: tuple[int, ...], meaning: str) -> Field:
    return Field(name, (rows, len(steps)), f"{meaning}: 1 for at least each of {steps}")


FIELDS = (
    _field("hand_steps", 2, _HAND, "your hand's size, and the rival's"),
    _field("unknown_steps", 2, _UNKNOWN, "cards held or laid that the other cannot place"),
    _field("trump_steps", 4, _FEW, "your trumps held, exposed and not, and laid; the rival's seen"),
    _field("junk_steps", 1, _FEW, "the junk that you hold"),
    _field("draw_steps", 2, _FEW, "your draws, and the rival's"),
    _field("pile_steps", 2, _PILE, "the pile, and the rival's share of it"),
    _field("pick_steps", 1, _PICKS, "your picks"),
    _field("stock_steps", 1, _STOCK, "the stock"),
)


@kernel
def add_details(seen: Record, out: Record) -> None:
    suit = ALL_RANKS << RANKS * lowest(above(seen.suit, 4, 0.5))
    is_laid = int(seen.answering > 0)
    rival = count(above(seen.seats, SEATS, 0.5)) - 1 if is_laid else 1
    hand, laid = above(seen.hand, CARDS, 0.1), above(seen.laid, CARDS, 0.1)
    exposed = above(seen.exposed, CARDS, 0.1)
    rivals = above(seen.seen_with, CARDS, rival / 4 - 0.1)
    rivals &= ~above(seen.seen_with, CARDS, rival / 4 + 0.1)
    size, share = whole(seen.hand_sizes[rival], CARDS), whole(seen.pile_shares[rival], CARDS)

    _steps(out.hand_steps[0], count(hand), _HAND)
    _steps(out.hand_steps[1], size + is_laid, _HAND)
    _steps(out.unknown_steps[0], count((hand | laid) & ~exposed), _UNKNOWN)
    _steps(out.unknown_steps[1], size + share - count(rivals), _UNKNOWN)
    for row, cards in enumerate((hand & exposed, hand & ~exposed, laid, rivals)):
        _steps(out.trump_steps[row], count(cards & suit), _FEW)
    _steps(out.junk_steps[0], count(hand & ~suit), _FEW)
    _steps(out.draw_steps[0], whole(seen.draws[0], MAX_DRAWS), _FEW)
    _steps(out.draw_steps[1], whole(seen.draws[rival], MAX_DRAWS), _FEW)
    _steps(out.pile_steps[0], whole(seen.pile, CARDS) - is_laid, _PILE)
    _steps(out.pile_steps[1], share - is_laid, _PILE)
    _steps(out.pick_steps[0], count(above(seen.picked, CARDS, 0.1)), _PICKS)
    _steps(out.stock_steps[0], whole(seen.stock, CARDS), _STOCK)


@inlined
def _steps(out: Array, number: int, steps: tuple[int, ...]) -> None:
    for place in range(len(steps)):
        out[place] = number >= steps[place]
