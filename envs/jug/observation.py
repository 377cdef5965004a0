"""What one seat knows in Jug, as numbers from 0 to 1."""

import numpy as np

from ..bits import clear, count, spread
from ..cards import CARDS, RANKS
from ..compiler import Record, kernel
from ..fields import Field
from ..table import is_over, seat_at
from .rules import ACCEPT, ANSWERS, MAX_DRAWS, MAX_TURNS, SEATS

FIELDS = (
    Field("hand", (CARDS,), "1 for each card that you hold, picked or not"),
    Field("picked", (CARDS,), "1 for your first pick and 0.5 for later ones, until answered"),
    Field("laid", (CARDS,), "1 for your cards on the pile, 0.5 for those that you have hidden"),
    Field("exposed", (CARDS,), "1 for cards, held or laid by you, that another seat saw you take"),
    Field("seen_with", (CARDS,), "k / 4 if you last saw the card go to the seat k to your left"),
    Field("suit", (4,), "1 for the suit"),
    Field("face_up", (RANKS,), "1 for the face-up card's rank"),
    Field("claim", (RANKS,), "1 for the rank of the lay that awaits an answer"),
    Field("answering", (), "1 if a lay awaits an answer"),
    Field("shows_tell", (), "1 if that lay shows a tell"),
    Field("hand_before", (), "the layer's hand size before that lay / 52"),
    Field("stock", (), "cards in the stock / 52"),
    Field("pile", (), "cards on the pile, as you see it / 52"),
    Field("turn", (), "turns answered / `max_turns`"),
    Field("seats", (SEATS,), "1 for each seat at the table"),
    Field("to_act", (SEATS,), "1 for the seat to act"),
    Field("hand_sizes", (SEATS,), "cards in each hand, as you see it / 52"),
    Field("pile_shares", (SEATS,), "cards that each seat has on the pile, as you see it / 52"),
    Field("draws", (SEATS,), "draws in each seat's current or latest turn / 3"),
    Field("total_draws", (SEATS,), "each seat's draws in this game / 52"),
    Field("claims", (SEATS, RANKS), "answered claims: 1 if on this pile, 0.5 if only on earlier ones"),
    Field("last_answer", (SEATS, ANSWERS), "1 for each seat's latest: accept, JUG, action 68"),
    Field("answer_counts", (SEATS, ANSWERS), "n / (n + 10) for an answer given n times"),
    Field("hide", (), "1 in the hiding variant"),
    Field("tell", (), "the option"),
    Field("max_cards", (), "the option / 52, or 1 for no limit"),
    Field("wrong_caller_lays", (), "the option"),
    Field("max_turns", (), "the option / 1,000,000"),
)

_PER_CARD = np.float32(1 / CARDS)


@kernel
def apparent_sizes(state: Record, observer: int, seat: int) -> tuple[int, int]:
    """A seat's hand size and share of the pile, as `observer` sees them."""
    hand, share = count(state.hands[seat]), count(state.on_pile[seat])
    if state.answering and seat == state.layer and observer != seat:
        share += 1 - count(state.on_pile[seat] & state.lay)
        if hand:
            hand = state.hand_before - 1
    return hand, share


@kernel
def observe(state: Record, observer: int, out: Record) -> None:
    clear(out)
    _observe_cards(state, observer, out)
    out.suit[state.face_up // RANKS] = 1
    out.face_up[state.face_up % RANKS] = 1
    if state.answering:
        out.claim[state.claim] = 1
        out.answering = 1
        out.shows_tell = state.shows_tell
        out.hand_before = state.hand_before * _PER_CARD
    out.stock = (CARDS - state.dealt) * _PER_CARD
    out.turn = state.turn / state.max_turns
    pile = 0
    for offset in range(state.players):
        seat = seat_at(state, observer, offset)
        hand, share = apparent_sizes(state, observer, seat)
        pile += share
        out.seats[offset] = 1
        out.to_act[offset] = (seat == state.seat) & (not is_over(state))
        out.hand_sizes[offset] = hand * _PER_CARD
        out.pile_shares[offset] = share * _PER_CARD
        out.draws[offset] = state.draws[seat] * (1 / MAX_DRAWS)
        out.total_draws[offset] = state.total_draws[seat] * _PER_CARD
        claims = np.int64(state.claims[seat])
        spread(out.claims[offset], RANKS, (claims, claims | state.old_claims[seat]), (0.5, 0.5))
        for answer in range(ANSWERS):
            times = np.float32(state.answer_counts[seat, answer])
            out.last_answer[offset, answer] = state.last_answer[seat] == ACCEPT + answer
            out.answer_counts[offset, answer] = times / (times + np.float32(10))
    out.pile = pile * _PER_CARD
    out.hide = state.hide
    out.tell = state.tell
    out.max_cards = state.max_cards * (1 / CARDS)
    out.wrong_caller_lays = state.wrong_caller_lays
    out.max_turns = state.max_turns * (1 / MAX_TURNS)


@kernel
def _observe_cards(state: Record, observer: int, out: Record) -> None:
    hand = state.hands[observer]
    spread(out.hand, CARDS, (hand,), (1.0,))
    spread(out.exposed, CARDS, (state.exposed[observer],), (1.0,))
    spread(out.laid, CARDS, (state.on_pile[observer], state.hidden[observer]), (1.0, 0.5))
    picks = (state.picked, state.first_pick) if observer == state.seat else (0, 0)
    if state.answering and observer == state.layer:
        picks = (state.lay, state.lay_first)
    spread(out.picked, CARDS, picks, (0.5, 0.5))
    # The holder's offset in binary, so that three sets do for four seats.
    ones = twos = fours = 0
    for offset in range(1, state.players):
        cards = state.seen_with[observer, seat_at(state, observer, offset)]
        ones |= cards * (offset & 1)
        twos |= cards * (offset >> 1 & 1)
        fours |= cards * (offset >> 2)
    spread(out.seen_with, CARDS, (ones, twos, fours), (0.25, 0.5, 1.0))
