"""The rules of Jug, as kernels over one state record. Sets of cards are bits."""

import numpy as np

from ...common.arrays import Record
from ...common.bits import count, spread
from ...common.compiler import inlined, kernel
from ..core.cards import CARDS, RANKS
from ..core.chance import uniform
from ..core.state import (
    PLAY_STREAM,
    close_table,
    deal_hands,
    end_game,
    forfeit_for,
    left_of,
    open_game,
    reward_winners,
    shuffle,
    state_type,
    stream,
)

SEATS = 5
HAND = 5
MAX_DRAWS = 3
MAX_TURNS = 1_000_000

# Actions below SAY pick that card, and SAY + rank lays the picks.
SAY = CARDS
DRAW = SAY + RANKS
ACCEPT = DRAW + 1
CALL_JUG = ACCEPT + 1
CALL_EXTRA = CALL_JUG + 1  # FLERE KORT, or GJEMMER in the hiding variant
ACTIONS = CALL_EXTRA + 1
ANSWERS = ACTIONS - ACCEPT

STATE = state_type(
    ACTIONS,
    SEATS,
    [
        ("hide", np.bool_),
        ("wrong_caller_lays", np.bool_),
        ("max_cards", np.int8),
        ("max_turns", np.int32),
        ("tell", np.float64),
        ("turn", np.int32),  # turns that have been answered
        ("face_up", np.int8),
        ("last_public_action", np.int8),  # the latest that was not a pick, or -1
        ("first_pick", np.int64),
        ("picked", np.int64),  # still part of the hand
        ("hands", np.int64, SEATS),
        ("on_pile", np.int64, SEATS),  # what each seat has put on the pile
        ("hidden", np.int64, SEATS),
        # The latest lay, kept after its answer.
        ("answering", np.bool_),
        ("layer", np.int8),
        ("claim", np.int8),  # the rank announced
        ("shows_tell", np.bool_),
        ("hand_before", np.int8),  # the layer's hand size, picks included
        ("lay", np.int64),
        ("lay_first", np.int64),
        # The latest answer.
        ("call_was_right", np.bool_),
        ("taken", np.int8),  # how many cards the loser of the call took
        ("turned_up", np.int64),
        # What a careful player remembers.
        ("draws", np.int8, SEATS),  # in the seat's current or latest turn
        ("total_draws", np.int8, SEATS),
        ("last_answer", np.int8, SEATS),  # an action, or 0 before the first
        ("answer_counts", np.int32, (SEATS, ANSWERS)),
        ("claims", np.int16, SEATS),  # ranks of the accepted lays on this pile
        ("old_claims", np.int16, SEATS),  # and onto earlier piles
        ("exposed", np.int64, SEATS),  # cards that another seat saw this one take
        ("seen_with", np.int64, (SEATS, SEATS)),  # [observer, holder]: last seen going there
    ],
)


@kernel
def start(state: Record, dealer: int) -> None:
    open_game(state, dealer)
    shuffle(state, 0, CARDS)
    deal_hands(state, HAND)
    state.face_up = state.deck[state.dealt]
    state.dealt += 1
    state.turn = 0
    state.last_public_action = -1
    state.picked = state.first_pick = state.lay = state.lay_first = state.turned_up = 0
    state.layer = state.claim = state.hand_before = state.taken = 0
    state.answering = state.shows_tell = state.call_was_right = False
    for seat in range(SEATS):
        state.on_pile[seat] = state.hidden[seat] = state.exposed[seat] = 0
        state.draws[seat] = state.total_draws[seat] = state.last_answer[seat] = 0
        state.claims[seat] = state.old_claims[seat] = 0
        for answer in range(ANSWERS):
            state.answer_counts[seat, answer] = 0
        for holder in range(SEATS):
            state.seen_with[seat, holder] = 0
    state.seat = left_of(state, dealer)
    update_legal(state)


@inlined
def apply(state: Record, action: int) -> None:
    if action < SAY:
        if state.picked == 0:
            state.first_pick = 1 << action
        state.picked |= 1 << action
    else:
        state.last_public_action = action
        if action < DRAW:
            _lay(state, action - SAY)
        elif action == DRAW:
            _draw(state)
        else:
            _answer(state, action)
            if _ends_game(state):
                return
    update_legal(state)


@kernel
def forfeit(state: Record) -> None:
    forfeit_for(state, 1.0)


@inlined
def update_legal(state: Record) -> None:
    cards = others = 0
    if state.answering:
        others = (0b011 if state.max_cards == 1 else 0b111) << (ACCEPT - SAY)
    else:
        if count(state.picked) < state.max_cards:
            cards = state.hands[state.seat] & ~state.picked
        if state.picked:
            others = (1 << RANKS) - 1
        elif state.draws[state.seat] < MAX_DRAWS and state.dealt < CARDS:
            others = 1 << (DRAW - SAY)
    spread(state.legal, CARDS, (cards,), (1,))
    spread(state.legal[SAY:], _NOT_PICKS, (others,), (1,))


_NOT_PICKS = ACTIONS - SAY


@kernel
def pile_of(state: Record) -> int:
    pile = 0
    for seat in range(SEATS):
        pile |= state.on_pile[seat]
    return pile


@kernel
def lay_is_false(state: Record) -> bool:
    """Whether the lay's first card is another than the one announced."""
    return bool(state.lay_first != 1 << (state.face_up - state.face_up % RANKS + state.claim))


@kernel
def lay_has_extras(state: Record) -> bool:
    return bool(state.lay != state.lay_first)


@kernel
def call_is_right(state: Record, call: int) -> bool:
    if call == CALL_EXTRA:
        return lay_has_extras(state)
    return lay_is_false(state) and (state.hide or not lay_has_extras(state))


@kernel
def _draw(state: Record) -> None:
    state.hands[state.seat] |= 1 << state.deck[state.dealt]
    state.dealt += 1
    state.draws[state.seat] += 1
    state.total_draws[state.seat] += 1


@kernel
def _lay(state: Record, rank: int) -> None:
    layer = state.layer = state.seat
    state.claim = rank
    state.lay, state.lay_first = state.picked, state.first_pick
    state.picked = state.first_pick = 0
    state.hand_before = count(state.hands[layer])
    state.hands[layer] &= ~state.lay
    hidden = state.lay & ~state.lay_first if state.hide else 0
    state.hidden[layer] |= hidden
    state.on_pile[layer] |= state.lay & ~hidden
    all_unnoticed = (1.0 - state.tell) ** (count(state.lay) - 1)
    state.shows_tell = uniform(stream(state, PLAY_STREAM), state.turn) >= all_unnoticed
    state.answering = True
    state.seat = left_of(state, layer)


@kernel
def _answer(state: Record, action: int) -> None:
    answerer = state.seat
    state.answering = False
    state.turn += 1
    state.claims[state.layer] |= 1 << state.claim
    state.last_answer[answerer] = action
    state.answer_counts[answerer, action - ACCEPT] += 1
    state.call_was_right = action != ACCEPT and call_is_right(state, action)
    state.turned_up = state.taken = 0
    if action != ACCEPT:
        _turn_up(state, action)
        _take_pile(state, state.layer if state.call_was_right else answerer)
        if not (state.call_was_right or state.wrong_caller_lays):
            state.seat = left_of(state, answerer)
    state.draws[state.seat] = 0


@kernel
def _turn_up(state: Record, call: int) -> None:
    if not state.hide:
        state.turned_up = state.lay
    elif call == CALL_JUG:
        state.turned_up = state.lay_first
    else:
        state.turned_up = state.lay & ~state.lay_first
        state.hidden[state.layer] &= ~state.turned_up


@kernel
def _take_pile(state: Record, taker: int) -> None:
    cards = pile_of(state) | state.turned_up
    state.hands[taker] |= cards
    state.taken = count(cards)
    for seat in range(state.players):
        seen = cards if seat == taker else state.on_pile[seat] | state.turned_up
        for holder in range(SEATS):
            state.seen_with[seat, holder] &= ~seen
        if seat == taker:
            state.exposed[seat] |= (cards & ~state.on_pile[seat]) | state.turned_up
        else:
            state.seen_with[seat, taker] |= seen
            state.exposed[seat] &= ~seen
        state.on_pile[seat] = 0
        state.old_claims[seat] |= state.claims[seat]
        state.claims[seat] = 0


@kernel
def _ends_game(state: Record) -> bool:
    if state.hands[state.layer] == 0:
        end_game(state, 1 << state.layer)
        reward_winners(state, 1.0)
        return True
    if state.turn == state.max_turns:
        state.truncated = True
        close_table(state)
        return True
    return False
