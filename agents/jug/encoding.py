"""Jug without the names of its cards.

Ranks decide nothing and the other three suits are interchangeable, so a card matters only for
what is known of it. Shipped weights depend on every line here: a change is a new encoding.
"""

from ...common.arrays import Array, Record
from ...common.bits import above, count, lowest, spread, write
from ...common.compiler import kernel
from ...envs.core.cards import ALL_CARDS, ALL_RANKS, CARDS, RANKS
from ...envs.core.reading import whole
from ...envs.jug.rules import ACCEPT, CALL_EXTRA, CALL_JUG, DRAW, MAX_TURNS, SAY, SEATS
from ..neural.encoding import Symmetry

# Picks: of the suit or not, exposed or not. Then the claims, then draw and the three answers.
_FIRST_CLAIM = 4
_CLAIMS = 16
_FIRST_OTHER = _FIRST_CLAIM + _CLAIMS
CHOICES = _FIRST_OTHER + 4
FEATURES = 96


@kernel
def encode(seen: Record, out: Array, choices: Array) -> int:
    """Returns the number of features written."""
    suit_start = RANKS * lowest(above(seen.suit, 4, 0.5))
    suit = ALL_RANKS << suit_start
    players = count(above(seen.seats, SEATS, 0.5))
    # The seat that this decision is aimed at, and the neighbour on the other side.
    rival, neighbour = (players - 1, 1) if seen.answering else (1, players - 1)
    with_others = above(seen.seen_with, CARDS, 0.1)
    with_rival = above(seen.seen_with, CARDS, rival / 4 - 0.1)
    with_rival &= ~above(seen.seen_with, CARDS, rival / 4 + 0.1)
    hand, picked = above(seen.hand, CARDS, 0.1), above(seen.picked, CARDS, 0.1)
    first_pick, laid = above(seen.picked, CARDS, 0.75), above(seen.laid, CARDS, 0.1)
    exposed = above(seen.exposed, CARDS, 0.1)
    face_up = above(seen.face_up, RANKS, 0.5) << suit_start
    unseen = ALL_CARDS & ~(hand | laid | with_others | face_up)
    on_this_pile = ever_claimed = 0
    for offset in range(players):
        on_this_pile |= above(seen.claims[offset], RANKS, 0.75) << suit_start
        ever_claimed |= above(seen.claims[offset], RANKS, 0.25) << suit_start

    spread(choices, CARDS, (suit, exposed), (2.0, 1.0))
    for other in range(4):
        choices[DRAW + other] = _FIRST_OTHER + other
    on_offer = 0
    for rank in range(RANKS if picked else 0):
        card = suit_start + rank
        repeated = on_this_pile >> card & 1
        if (hand | laid) >> card & 1:
            place = 0 if first_pick >> card & 1 else 1 if hand >> card & 1 else 2
            claim = 4 * place + 2 * (exposed >> card & 1) + repeated
        elif unseen >> card & 1:
            claim = 12 + repeated
        else:
            claim = 14 + ((with_rival | face_up) >> card & 1)
        choices[SAY + rank] = _FIRST_CLAIM + claim
        on_offer |= 1 << claim
    spread(out, _CLAIMS, (on_offer,), (1.0,))
    _drop_blunders(seen, choices, hand, suit, rival)

    at = _own_cards(seen, out, _CLAIMS, suit, hand & ~picked, picked, first_pick, exposed)
    at = _rival(seen, out, at, rival, count(with_rival & suit), count(with_rival & ~suit))
    at = _other_seats(seen, out, at, players, rival, neighbour)
    claim = above(seen.claim, RANKS, 0.5) << suit_start
    at = write(out, at, (
        seen.answering, seen.shows_tell,
        seen.hand_sizes[rival] == 0 and whole(seen.hand_before, CARDS) > 1,
        claim & (hand | laid | face_up) != 0, claim & (exposed | face_up) != 0,
        claim & with_rival != 0, claim & with_others & ~with_rival != 0,
        claim & on_this_pile != 0, claim & ever_claimed != 0,
    ))  # fmt: skip
    pile, stock = whole(seen.pile, CARDS), whole(seen.stock, CARDS)
    turns_left = (1 - seen.turn) * seen.max_turns * MAX_TURNS
    return int(write(out, at, (
        pile >= 1, pile >= 2, pile >= 3, pile / 8, seen.pile_shares[0] * 6,
        count(laid & suit) / 2, count(laid & suit & exposed) / 2, count(on_this_pile) / 4,
        stock / 41, stock == 0, count(unseen & suit) / 12,
        2 * count(unseen & suit) / max(count(unseen), 2),
        max(0.0, 1 - turns_left / 50), seen.hide, 4 * seen.tell - 1,
        max(0.0, 1 - seen.max_cards * CARDS / 8), seen.wrong_caller_lays,
    )))  # fmt: skip


@kernel
def _drop_blunders(seen: Record, choices: Array, hand: int, suit: int, rival: int) -> None:
    """Leave out the moves that pass up a sure win or make a loss sure.

    In a game that is all but decided they cost too little for a policy to unlearn them.
    """
    if seen.answering:
        if seen.hand_sizes[rival] == 0:
            choices[ACCEPT] = -1
            if whole(seen.hand_before, CARDS) == 1:
                choices[CALL_EXTRA] = -1
            elif not seen.hide:
                choices[CALL_JUG] = -1
    elif count(hand) == 1 and hand & suit:
        choices[DRAW] = -1
        for rank in range(RANKS):
            if rank != lowest(hand) % RANKS:
                choices[SAY + rank] = -1


@kernel
def _own_cards(
    seen: Record, out: Array, at: int, suit: int, kept: int, picked: int, first: int, exposed: int
) -> int:
    size, trumps, picks = count(kept), count(kept & suit), count(picked)
    junk = size - trumps
    return int(write(out, at, (
        size >= 1, size >= 2, size >= 3, size >= 4, size >= 5, size >= 7, size / 12,
        trumps >= 1, trumps >= 2, trumps >= 3, trumps / 4,
        kept & suit & exposed != 0, count(kept & suit & exposed) / 4, kept & suit & ~exposed != 0,
        junk >= 1, junk >= 2, junk >= 3, junk >= 4, count(kept & ~suit & exposed) / 8,
        picks >= 1, picks >= 2, picks >= 3, picks / 6, first & suit != 0, count(picked & suit) / 2,
        1 - (1 - seen.tell) ** max(picks - 1, 0), seen.draws[0] > 0, seen.draws[0],
    )))  # fmt: skip


@kernel
def _rival(seen: Record, out: Array, at: int, rival: int, trumps: int, junk: int) -> int:
    size, share = whole(seen.hand_sizes[rival], CARDS), whole(seen.pile_shares[rival], CARDS)
    unknown = max(size + share - trumps - junk, 0)
    return int(write(out, at, (
        size >= 1, size >= 2, size >= 3, size >= 4, size >= 5, size >= 7, size / 12,
        trumps >= 1, trumps >= 2, trumps / 4, junk / 8, unknown >= 1, unknown / 6,
        seen.draws[rival] > 0, seen.draws[rival], share / 6,
    )))  # fmt: skip


@kernel
def _other_seats(
    seen: Record, out: Array, at: int, players: int, rival: int, neighbour: int
) -> int:
    """All zero at a table of two, where fitting one's play to the rival's habits invites a trap."""
    near, fewest = whole(seen.hand_sizes[neighbour], CARDS), CARDS
    for offset in range(1, players):
        if offset != rival and offset != neighbour:
            fewest = min(fewest, whole(seen.hand_sizes[offset], CARDS))
    left, right = seen.answer_counts[1], seen.answer_counts[players - 1]
    end = write(out, at, (
        near <= 1, near <= 2, max(0.0, 1 - near / 8), max(0.0, 1 - fewest / 5), players / 2 - 1,
        4 * left[0], 4 * left[1], 4 * left[2], 4 * (right[0] + right[1]), 4 * right[2],
    ))  # fmt: skip
    if players == 2:
        for place in range(at, end):
            out[place] = 0
    return int(end)


SYMMETRY = Symmetry(FEATURES, CHOICES, encode)
