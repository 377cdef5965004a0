"""Games of Jug that begin as though the seats had already drawn much of the stock.

A seat that draws every turn can corner the suit, and then nobody else can go out. Self-play
seldom gets that far, so without these games a policy never learns the attack or its defence.
"""

from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.cards import CARDS
from ..envs.core.chance import below, uniform
from ..envs.core.state import CALLER_STREAM, seat_at, stream
from ..envs.jug.rules import update_legal


@kernel
def deal_hoards(states: Array, rows: Array) -> None:
    """One seat of each new game gets any share of the stock, and the others mostly little."""
    for row in rows:
        state = states[row]
        key = stream(state, CALLER_STREAM)
        hoarder = int(below(key, state.players, state.players))
        for offset in range(state.players):
            seat = seat_at(state, hoarder, offset)
            share = uniform(key, offset) ** (4 if offset else 2)
            drawn = int(share * (CARDS - state.dealt + 1))
            for place in range(state.dealt, state.dealt + drawn):
                state.hands[seat] |= 1 << state.deck[place]
            state.dealt += drawn
            state.total_draws[seat] = drawn
        update_legal(state)
