"""Games that begin in the middle, with large hands.

A rival that keeps drawing can drag any game there. Neither side would find out what that is worth
by itself, because it avoids positions that it has not learned to play.
"""

import numpy as np

from ...common.arrays import Record
from ...common.compiler import kernel
from ...envs.core.cards import CARDS, RANKS
from ...envs.core.chance import below, uniform
from ...envs.core.sets import only
from ...envs.jug.rules import update_legal

_FEWEST_DRAWN = 3


@kernel
def deal_large_hands(state: Record, key: np.uint64) -> None:
    """Share out the cards of a new game for two again, with any part of the stock."""
    state.dealt += _FEWEST_DRAWN + below(key, 0, CARDS - state.dealt - _FEWEST_DRAWN + 1)
    seen_share, suit_share, other_share = uniform(key, 1), uniform(key, 2), uniform(key, 3)
    state.hands[0] = state.hands[1] = 0
    for place in range(state.dealt):
        card = state.deck[place]
        if card == state.face_up:
            continue
        is_seen = uniform(key, 4 + place) < 0.3 + 0.7 * seen_share
        # Cards that the rival has not seen are a fair sample, as drawn ones are.
        share = suit_share if is_seen and card // RANKS == state.face_up // RANKS else other_share
        seat = place if place < 2 else int(uniform(key, 4 + CARDS + place) < share)
        state.hands[seat] |= only(card)
        state.exposed[seat] |= is_seen * only(card)
        state.seen_with[1 - seat, seat] |= is_seen * only(card)
    update_legal(state)
