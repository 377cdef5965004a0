"""The rules of Agurk, as kernels over one state record. Sets of cards are bits."""

import numpy as np

from ...common.arrays import Record
from ...common.bits import count, lowest, spread
from ...common.compiler import inlined, kernel
from ..core.cards import ALL_RANKS, NO_CARD, RANKS
from ..core.state import (
    clear_rewards,
    deal_hands,
    end_game,
    forfeit_for,
    left_of,
    open_game,
    reward_winners,
    shuffle,
    state_type,
)

SEATS = 8
MAX_CARDS = 8
MAX_LIMIT = 1000
ACTIONS = RANKS
LOWEST_VALUE = 2
HIGHEST_VALUE = 14
DEUCES = sum(1 << RANKS * suit for suit in range(4))

# What the last action brought about.
DEALT, PLAYED, TRICK_ENDED, ROUND_ENDED = range(4)

STATE = state_type(
    ACTIONS,
    SEATS,
    [
        ("cards", np.int8),
        ("beat_highest", np.bool_),
        ("may_duck", np.bool_),
        ("ties_all", np.bool_),
        ("elimination", np.bool_),
        ("reward_points", np.bool_),
        ("limit", np.int16),
        ("rounds", np.int16),  # 0 for no limit
        ("round", np.int16),  # rounds that have ended
        ("playing", np.int16),  # one bit for each seat that is still in
        ("scores", np.int16, SEATS),
        ("hands", np.int64, SEATS),
        ("played", np.int64, SEATS),  # in this round
        # The trick in play.
        ("leader", np.int8),
        ("to_match", np.int8),  # a rank; 0 for the leader, who may play any
        ("top_seat", np.int8),
        ("trick", np.int8, SEATS),  # a card, or NO_CARD
        # The ranks that each seat can still hold, for all that its low cards have shown.
        ("floor", np.int8, SEATS),
        ("ceiling", np.int8, SEATS),
        # The latest move, trick and round.
        ("event", np.int8),
        ("last_seat", np.int8),
        ("last_card", np.int8),
        ("last_top_seat", np.int8),
        ("last_trick", np.int8, SEATS),
        ("shown", np.int8, SEATS),
        ("penalties", np.int8, SEATS),
    ],
)


@kernel
def start(state: Record, dealer: int) -> None:
    open_game(state, dealer)
    state.round = 0
    state.playing = (1 << state.players) - 1
    state.event = DEALT
    state.last_seat = state.last_card = state.last_top_seat = 0
    for seat in range(SEATS):
        state.scores[seat] = state.penalties[seat] = 0
        state.shown[seat] = state.last_trick[seat] = NO_CARD
    _deal_round(state)
    update_legal(state)


@inlined
def apply(state: Record, action: int) -> None:
    if state.event == ROUND_ENDED:
        clear_rewards(state)
    _play(state, action)
    state.seat = next_in_play(state, state.seat)
    if state.seat == state.leader:
        _end_trick(state)
        if count(state.hands[state.leader]) == 1:
            _show_last_cards(state)
            if _ends_game(state):
                return
            state.dealer = next_in_play(state, state.dealer)
            _deal_round(state)
    update_legal(state)


@kernel
def forfeit(state: Record) -> None:
    forfeit_for(state, float(state.limit + HIGHEST_VALUE) if state.reward_points else 1.0)


@inlined
def update_legal(state: Record) -> None:
    held = ranks_of(state.hands[state.seat])
    legal = held >> state.to_match << state.to_match
    if legal == 0 or state.may_duck:
        legal |= held & -held
    spread(state.legal, RANKS, (legal,), (1,))


@kernel
def ranks_of(cards: int) -> int:
    """The set of ranks in a set of cards."""
    return (cards | cards >> RANKS | cards >> 2 * RANKS | cards >> 3 * RANKS) & ALL_RANKS


@kernel
def is_playing(state: Record, seat: int) -> bool:
    return bool(state.playing >> seat & 1)


@kernel
def next_in_play(state: Record, seat: int) -> int:
    seat = left_of(state, seat)
    while not is_playing(state, seat):
        seat = left_of(state, seat)
    return seat


@kernel
def _deal_round(state: Record) -> None:
    shuffle(state, state.round, state.players * state.cards)
    deal_hands(state, state.cards)
    for seat in range(SEATS):
        if not is_playing(state, seat):
            state.hands[seat] = 0
        state.played[seat] = state.floor[seat] = 0
        state.ceiling[seat] = RANKS - 1
    _open_trick(state, next_in_play(state, state.dealer))


@kernel
def _open_trick(state: Record, leader: int) -> None:
    state.seat = state.leader = state.top_seat = leader
    state.to_match = 0
    for seat in range(SEATS):
        state.trick[seat] = NO_CARD


@inlined
def _play(state: Record, rank: int) -> None:
    seat = state.seat
    card = lowest(state.hands[seat] & DEUCES << rank)
    state.hands[seat] &= ~(1 << card)
    state.played[seat] |= 1 << card
    state.trick[seat] = card
    state.event, state.last_seat, state.last_card = PLAYED, seat, card
    if rank < state.to_match:
        state.floor[seat] = rank
        if not state.may_duck:
            state.ceiling[seat] = min(state.ceiling[seat], state.to_match - 1)
    if rank >= state.trick[state.top_seat] % RANKS:
        state.top_seat = seat
    state.to_match = max(rank, state.to_match) if state.beat_highest else rank


@kernel
def _end_trick(state: Record) -> None:
    state.event = TRICK_ENDED
    state.last_top_seat = state.top_seat
    for seat in range(SEATS):
        state.last_trick[seat] = state.trick[seat]
    _open_trick(state, state.top_seat)


@kernel
def _show_last_cards(state: Record) -> None:
    state.event = ROUND_ENDED
    state.round += 1
    for seat in range(SEATS):
        state.shown[seat] = lowest(state.hands[seat]) if is_playing(state, seat) else NO_CARD
        state.played[seat] |= state.hands[seat]
        state.hands[seat] = state.penalties[seat] = 0
    seat = loser = state.leader
    for _ in range(count(state.playing)):
        if state.shown[seat] % RANKS >= state.shown[loser] % RANKS:
            loser = seat
        seat = next_in_play(state, seat)
    highest = state.shown[loser] % RANKS
    total = 0
    for seat in range(state.players):
        is_level = is_playing(state, seat) and state.shown[seat] % RANKS == highest
        if seat == loser or (state.ties_all and is_level):
            state.penalties[seat] = highest + LOWEST_VALUE
            state.scores[seat] += state.penalties[seat]
            total += state.penalties[seat]
    if state.reward_points:
        for seat in range(state.players):
            own = state.penalties[seat]
            state.rewards[seat] = (total - own) / (state.players - 1) - own


@kernel
def _ends_game(state: Record) -> bool:
    played_round = below_limit = np.int64(state.playing)
    for seat in range(state.players):
        if state.scores[seat] >= state.limit:
            below_limit &= ~(1 << seat)
    if state.elimination:
        state.playing = below_limit
        is_decided = count(below_limit) <= 1
    else:
        is_decided = below_limit != played_round
    if not is_decided and state.round != state.rounds:
        return False
    end_game(state, _with_fewest_points(state, below_limit if below_limit else played_round))
    if not state.reward_points:
        reward_winners(state, 1.0)
    return True


@kernel
def _with_fewest_points(state: Record, candidates: np.int64) -> int:
    fewest, seats = MAX_LIMIT + HIGHEST_VALUE, 0
    for seat in range(state.players):
        if candidates >> seat & 1:
            if state.scores[seat] < fewest:
                fewest, seats = state.scores[seat], 0
            if state.scores[seat] == fewest:
                seats |= 1 << seat
    return seats
