"""Jug without the names of its cards.

Ranks decide nothing and the other three suits are interchangeable, so a card matters only for
what is known of it. Shipped weights depend on every line here: a change is a new encoding.
"""

from ...common.arrays import Array, Record
from ...common.bits import above, count, lowest, spread, write
from ...common.compiler import inlined, kernel
from ...envs.core.cards import ALL_CARDS, ALL_RANKS, CARDS, RANKS
from ...envs.core.fields import Field
from ...envs.core.reading import whole
from ...envs.jug.rules import ACCEPT, CALL_EXTRA, CALL_JUG, DRAW, MAX_TURNS, SAY, SEATS
from ..neural.encoding import NEVER, Symmetry
from . import details
from .details import add_details

# A trump is a card of the suit, and junk is any other. The rival is the seat that a decision is
# aimed at: the layer when answering, and else the one who will answer.
_PICKS = ("junk", "exposed junk", "trump", "exposed trump")
_CLAIMED = (
    *(f"{seen}{card}" for card in ("first pick", "held", "laid") for seen in ("", "exposed ")),
    "unseen",
)
CHOICE_NAMES = (
    *(f"pick {card}" for card in _PICKS),
    *(f"say {card}{again}" for card in _CLAIMED for again in ("", " again")),
    *("say seen elsewhere", "say known to the rival", "draw", "accept", "call JUG", "call extra"),
)
_FIRST_CLAIM = len(_PICKS)
_CLAIMS = 16
_FIRST_OTHER = _FIRST_CLAIM + _CLAIMS

FIELDS = (
    Field("claims_on_offer", (_CLAIMS,), "1 for each kind of claim that could be made now"),
    Field("kept", (7,), "unpicked cards: at least 1, 2, 3, 4, 5 and 7, and their number / 12"),
    Field("trumps", (4,), "trumps among them: at least 1, 2 and 3, and their number / 4"),
    Field("exposed_trumps", (3,), "whether any is exposed, how many / 4, and whether any is not"),
    Field("junk", (5,), "unpicked junk: at least 1, 2, 3 and 4, and the exposed / 8"),
    Field("picks", (4,), "at least 1, 2 and 3 picks, and their number / 6"),
    Field("picked_trumps", (2,), "whether the first pick is a trump, and picked trumps / 2"),
    Field("tell_chance", (), "that a lay of these picks would show a tell"),
    Field("draws", (2,), "whether you drew this turn, and how often / 3"),
    Field("rival_hand", (7,), "the rival's hand size, as `kept`"),
    Field("rival_trumps", (3,), "trumps seen going to it: at least 1 and 2, and their number / 4"),
    Field("rival_junk", (), "junk seen going to it / 8"),
    Field("rival_unknown", (2,), "whether it has cards that you have not seen, and how many / 6"),
    Field("rival_draws", (2,), "as `draws`"),
    Field("rival_pile", (), "its cards on the pile / 6"),
    Field("other_seats", (10,), "hand sizes and neighbours' answers; all 0 at a table of two"),
    Field("answering", (), "1 if a lay awaits your answer"),
    Field("shows_tell", (), "1 if it shows a tell"),
    Field("out_with_several", (), "1 if it emptied a hand of several cards"),
    Field("claimed_card", (4,), "it is yours or face up; exposed; with the rival; with another"),
    Field("claimed_before", (2,), "it was claimed on this pile; on any pile"),
    Field("pile", (4,), "at least 1, 2 and 3 cards, and their number / 8"),
    Field("own_pile", (3,), "your share of it, your trumps on it / 2, and the exposed ones / 2"),
    Field("pile_claims", (), "ranks claimed on this pile / 4"),
    Field("stock", (2,), "cards in the stock / 41, and whether it is empty"),
    Field("unseen_trumps", (2,), "their number / 12, and twice their share of the unseen cards"),
    Field("late", (), "rises from 0 to 1 over the last 50 turns"),
    Field("options", (4,), "`variant`, `tell`, `max_cards` and `wrong_caller_lays`"),
)


@kernel
def encode(seen: Record, out: Record, choices: Array) -> None:
    suit_start = RANKS * lowest(above(seen.suit, 4, 0.5))
    suit = ALL_RANKS << suit_start
    players = count(above(seen.seats, SEATS, 0.5))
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
    spread(out.claims_on_offer, _CLAIMS, (on_offer,), (1.0,))

    _own_cards(seen, out, suit, hand & ~picked, picked, first_pick, exposed)
    _rival(seen, out, rival, count(with_rival & suit), count(with_rival & ~suit))
    _other_seats(seen, out, players, rival, neighbour)
    claim = above(seen.claim, RANKS, 0.5) << suit_start
    out.answering, out.shows_tell = seen.answering, seen.shows_tell
    out.out_with_several = seen.hand_sizes[rival] == 0 and whole(seen.hand_before, CARDS) > 1
    write(out.claimed_card, 0, (
        claim & (hand | laid | face_up) != 0, claim & (exposed | face_up) != 0,
        claim & with_rival != 0, claim & with_others & ~with_rival != 0,
    ))  # fmt: skip
    write(out.claimed_before, 0, (claim & on_this_pile != 0, claim & ever_claimed != 0))
    pile, stock = whole(seen.pile, CARDS), whole(seen.stock, CARDS)
    write(out.pile, 0, (pile >= 1, pile >= 2, pile >= 3, pile / 8))
    share, trumps = seen.pile_shares[0], laid & suit
    write(out.own_pile, 0, (share * 6, count(trumps) / 2, count(trumps & exposed) / 2))
    out.pile_claims = count(on_this_pile) / 4
    write(out.stock, 0, (stock / 41, stock == 0))
    unseen_trumps = count(unseen & suit)
    write(out.unseen_trumps, 0, (unseen_trumps / 12, 2 * unseen_trumps / max(count(unseen), 2)))
    out.late = max(0.0, 1 - (1 - seen.turn) * seen.max_turns * MAX_TURNS / 50)
    few_cards = max(0.0, 1 - seen.max_cards * CARDS / 8)
    write(out.options, 0, (seen.hide, 4 * seen.tell - 1, few_cards, seen.wrong_caller_lays))


@kernel
def _drop_blunders(seen: Record, choices: Array) -> None:
    """Leave out the moves that pass up a sure win or make a loss sure.

    In a game that is all but decided they cost too little for a policy to unlearn them.
    """
    if seen.answering:
        layer = count(above(seen.seats, SEATS, 0.5)) - 1
        if seen.hand_sizes[layer] == 0:
            choices[ACCEPT] = NEVER
            if whole(seen.hand_before, CARDS) == 1:
                choices[CALL_EXTRA] = NEVER
            elif not seen.hide:
                choices[CALL_JUG] = NEVER
    elif whole(seen.hand_sizes[0], CARDS) == 1:
        suit, rank = divmod(lowest(above(seen.hand, CARDS, 0.1)), RANKS)
        if seen.suit[suit]:
            choices[DRAW] = NEVER
            for other in range(RANKS):
                if other != rank:
                    choices[SAY + other] = NEVER


@kernel
def _own_cards(
    seen: Record, out: Record, suit: int, kept: int, picked: int, first: int, exposed: int
) -> None:
    size, trumps, picks = count(kept), count(kept & suit), count(picked)
    junk, shown = size - trumps, count(kept & suit & exposed)
    _hand_size(out.kept, size)
    write(out.trumps, 0, (trumps >= 1, trumps >= 2, trumps >= 3, trumps / 4))
    write(out.exposed_trumps, 0, (shown >= 1, shown / 4, shown < trumps))
    shown_junk = count(kept & ~suit & exposed)
    write(out.junk, 0, (junk >= 1, junk >= 2, junk >= 3, junk >= 4, shown_junk / 8))
    write(out.picks, 0, (picks >= 1, picks >= 2, picks >= 3, picks / 6))
    write(out.picked_trumps, 0, (first & suit != 0, count(picked & suit) / 2))
    out.tell_chance = 1 - (1 - seen.tell) ** max(picks - 1, 0)
    write(out.draws, 0, (seen.draws[0] > 0, seen.draws[0]))


@kernel
def _rival(seen: Record, out: Record, rival: int, trumps: int, junk: int) -> None:
    size, share = whole(seen.hand_sizes[rival], CARDS), whole(seen.pile_shares[rival], CARDS)
    unknown = max(size + share - trumps - junk, 0)
    _hand_size(out.rival_hand, size)
    write(out.rival_trumps, 0, (trumps >= 1, trumps >= 2, trumps / 4))
    out.rival_junk = junk / 8
    write(out.rival_unknown, 0, (unknown >= 1, unknown / 6))
    write(out.rival_draws, 0, (seen.draws[rival] > 0, seen.draws[rival]))
    out.rival_pile = share / 6


@inlined
def _hand_size(out: Array, size: int) -> None:
    write(out, 0, (size >= 1, size >= 2, size >= 3, size >= 4, size >= 5, size >= 7, size / 12))


@kernel
def _other_seats(seen: Record, out: Record, players: int, rival: int, neighbour: int) -> None:
    """All zero at a table of two, where fitting one's play to the rival's habits invites a trap."""
    if players == 2:
        for place in range(len(out.other_seats)):
            out.other_seats[place] = 0
        return
    near, fewest = whole(seen.hand_sizes[neighbour], CARDS), CARDS
    for offset in range(1, players):
        if offset != rival and offset != neighbour:
            fewest = min(fewest, whole(seen.hand_sizes[offset], CARDS))
    left, right = seen.answer_counts[1], seen.answer_counts[players - 1]
    write(out.other_seats, 0, (
        near <= 1, near <= 2, max(0.0, 1 - near / 8), max(0.0, 1 - fewest / 5), players / 2 - 1,
        4 * left[0], 4 * left[1], 4 * left[2], 4 * (right[0] + right[1]), 4 * right[2],
    ))  # fmt: skip


@kernel
def _encode_in_detail(seen: Record, out: Record, choices: Array) -> None:
    encode(seen, out, choices)
    add_details(seen, out)


_DETAILED = Symmetry((*FIELDS, *details.FIELDS), CHOICE_NAMES, _encode_in_detail)
SYMMETRY = Symmetry(FIELDS, CHOICE_NAMES, encode, _DETAILED, _drop_blunders)
