"""Jug's `heuristic`: count cards, keep one of the suit for last, and stay hard to read."""

from ..envs.bits import count, lowest
from ..envs.cards import ALL_RANKS, CARDS, RANKS
from ..envs.compiler import Record, kernel
from ..envs.jug.rules import ACCEPT, CALL_EXTRA, CALL_JUG, DRAW, SAY, SEATS
from ..envs.loops import Array
from ..envs.reading import marked, whole
from .jug_moves import pick_among, say_among, suit_cards, suit_ranks, suit_start
from .script import script


@script("jug")
def heuristic(seen: Record, legal: Array, out: Array) -> None:
    if legal[ACCEPT]:
        _answer(seen, legal, out)
    elif legal[SAY]:
        _go_on_or_lay(seen, legal, out)
    else:
        _open_turn(seen, legal, out)


@kernel
def _open_turn(seen: Record, legal: Array, out: Array) -> None:
    hand = marked(legal, CARDS)
    suited, junk = hand & suit_cards(seen), hand & ~suit_cards(seen)
    if not suited and legal[DRAW] and _unseen_ranks(seen):
        # Nobody lets a false last card pass, so there is no winning without the suit.
        out[DRAW] = 1
    elif not junk:
        pick_among(suited, 1.0, out)
    elif count(suited) < 2:
        pick_among(junk, 1.0, out)
    else:
        # A spare card of the suit punishes a caller. It is worth most on a large pile.
        honest = min(0.25 + 0.04 * whole(seen.pile, CARDS), 0.6)
        pick_among(junk, 1 - honest, out)
        out[lowest(suited)] = honest


@kernel
def _go_on_or_lay(seen: Record, legal: Array, out: Array) -> None:
    picked, free = marked(seen.picked, CARDS), marked(legal, CARDS)
    junk = free & ~suit_cards(seen)
    true_rank = suit_ranks(seen, seen.picked)
    more = 0.0
    # Never empty the hand with several cards: that is plain to see.
    if junk and count(free) > 1 and (seen.hide or not true_rank):
        more = _urge_to_add(seen, count(picked), count(junk))
        pick_among(junk, more, out)
    say_among(true_rank if true_rank else _safe_lies(seen), 1 - more, out)


@kernel
def _urge_to_add(seen: Record, picked: int, junk_left: int) -> float:
    """The chance of picking one more card."""
    unnoticed = 1.0 - seen.tell
    if picked > 1:
        # FLERE KORT catches two cards as surely as ten, so only the tell holds us back.
        return float(unnoticed if junk_left > 3 else unnoticed**0.25)
    # Lay several against a seat that likes JUG, and one against a seat that does not.
    calls = seen.answer_counts[1]
    single, several = 0.1 + calls[CALL_EXTRA - ACCEPT], 0.1 + calls[CALL_JUG - ACCEPT]
    several *= 1.5 * unnoticed
    return float(several / (single + several))


@kernel
def _safe_lies(seen: Record) -> int:
    """The ranks that the next seat is least able to disprove."""
    held = suit_ranks(seen, seen.hand)
    if held:
        return held
    unseen = _unseen_ranks(seen)
    return unseen if unseen else ALL_RANKS & ~marked(seen.face_up, RANKS)


@kernel
def _unseen_ranks(seen: Record) -> int:
    return ALL_RANKS & ~(_placed_ranks(seen) | suit_ranks(seen, seen.seen_with))


@kernel
def _placed_ranks(seen: Record) -> int:
    """The ranks of the suit that no other seat can hold."""
    own = suit_ranks(seen, seen.hand) | suit_ranks(seen, seen.laid)
    return own | marked(seen.face_up, RANKS)


@kernel
def _answer(seen: Record, legal: Array, out: Array) -> None:
    layer = count(marked(seen.seats, SEATS)) - 1
    before = whole(seen.hand_before, CARDS)
    hand = marked(seen.hand, CARDS)
    if seen.hand_sizes[layer] == 0:
        # The layer wins unless it is caught, and its hand size tells which call can.
        out[CALL_EXTRA if before > 1 else CALL_JUG] = 1
    elif count(hand) == 1 and hand & suit_cards(seen):
        out[ACCEPT] = 1  # and go out
    elif seen.shows_tell:
        out[CALL_EXTRA] = 1
    else:
        several = 1.0 - seen.tell if legal[CALL_EXTRA] and before > 2 else 0.0
        if marked(seen.claim, RANKS) & _placed_ranks(seen):
            # False for certain. It may be bait, laid with other cards to draw a JUG.
            accept, jug, extra = 0.0, 1.0, 0.0 if seen.hide else several
        else:
            accept, jug, extra = _reluctance(seen, layer, before), _doubt(seen, layer), several
        total = accept + jug + extra
        out[ACCEPT], out[CALL_JUG], out[CALL_EXTRA] = accept / total, jug / total, extra / total


@kernel
def _doubt(seen: Record, layer: int) -> float:
    """The weight of JUG against a claim that may be true."""
    claimed = suit_start(seen) + lowest(marked(seen.claim, RANKS))
    holder = whole(seen.seen_with[claimed], SEATS - 1)
    if holder == layer:
        return 0.5
    # A seat that had to draw has no card of the suit to spare.
    return 1.5 if holder or seen.draws[layer] else 0.8


@kernel
def _reluctance(seen: Record, layer: int, before: int) -> float:
    """The weight of accepting: more as the pile grows, less as the layer nears the end."""
    if before == 2:
        return 0.1
    # At a larger table the caller takes all of the risk, and shares the gain.
    return float((0.2 + 0.05 * whole(seen.pile, CARDS)) * layer * min(before, 8) / 5)
