"""The hidden cards, summed up for the critic. The policy never sees these."""

from collections.abc import Callable
from typing import NamedTuple

from ..common.arrays import Array, Record
from ..common.bits import count, lowest, write
from ..common.compiler import kernel
from ..envs.agurk.rules import MAX_CARDS, is_playing, next_in_play, ranks_of
from ..envs.core.cards import ALL_RANKS, CARDS, RANKS
from ..envs.core.state import left_of, seat_at
from ..envs.jug.rules import CALL_EXTRA, CALL_JUG, call_is_right, pile_of


class Secrets(NamedTuple):
    size: int
    write: Callable[[Array, Array, Array, int], None]


@kernel
def _jug(states: Array, tables: Array, out: Array, first_column: int) -> None:
    for row in range(len(tables)):
        state = states[tables[row]]
        suit = ALL_RANKS << (state.face_up - state.face_up % RANKS)
        rival = state.layer if state.answering else left_of(state, state.seat)
        hand, pile = state.hands[rival], pile_of(state)
        trumps, junk = count(hand & suit), count(hand & ~suit)
        others_trumps = 0
        for seat in range(state.players):
            if seat != rival and seat != state.seat:
                others_trumps += count(state.hands[seat] & suit)
        pending = state.answering
        write(out[row], first_column, (
            pending and call_is_right(state, CALL_JUG),
            pending and call_is_right(state, CALL_EXTRA),
            pending * count(state.lay) / 4, pending * count(state.lay & suit),
            trumps >= 1, trumps >= 2, trumps / 4, junk >= 1, junk >= 2, junk >= 3, junk / 8,
            count(pile & suit) / 2, others_trumps / (2 * state.players),
            _stock_has(state, 0, suit), _stock_has(state, 1, suit), _stock_has(state, 2, suit),
        ))  # fmt: skip


@kernel
def _stock_has(state: Record, depth: int, suit: int) -> bool:
    return bool(state.dealt + depth < CARDS and suit >> state.deck[state.dealt + depth] & 1)


@kernel
def _agurk(states: Array, tables: Array, out: Array, first_column: int) -> None:
    for row in range(len(tables)):
        state, secrets = states[tables[row]], out[row]
        at = first_column + MAX_CARDS
        hand = state.hands[next_in_play(state, state.seat)]
        for place in range(first_column, at):
            secrets[place] = (lowest(ranks_of(hand)) + 1) / 7 if hand else 0
            hand = _without_lowest(hand)
        own = state.hands[state.seat]
        own_low, own_second = lowest(ranks_of(own)), lowest(ranks_of(_without_lowest(own)))
        worst_low = worst_second = all_ranks = 0
        for offset in range(1, state.players):
            seat = seat_at(state, state.seat, offset)
            if is_playing(state, seat):
                hand = state.hands[seat]
                all_ranks |= ranks_of(hand)
                worst_low = max(worst_low, lowest(ranks_of(hand)))
                worst_second = max(worst_second, lowest(ranks_of(_without_lowest(hand))) % 64)
        write(secrets, at, (
            worst_low / 4, worst_second / 6, own_low < worst_low, own_low == worst_low,
            own_second < worst_low, own_low < worst_second, own_second < worst_second,
            count(all_ranks >> 10) / 2,
        ))  # fmt: skip


@kernel
def _without_lowest(hand: int) -> int:
    rank = lowest(ranks_of(hand)) % 64
    for card in range(rank, CARDS, RANKS):
        if hand >> card & 1:
            return hand & ~(1 << card)
    return hand


SECRETS = {"jug": Secrets(16, _jug), "agurk": Secrets(16, _agurk)}
