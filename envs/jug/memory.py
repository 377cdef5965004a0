"""What a careful player of Jug remembers. The observation shows it, and no rule reads it."""

from ...common.arrays import Record
from ...common.compiler import kernel
from ..core.sets import only, without


@kernel
def remember_draw(state: Record) -> None:
    state.total_draws[state.seat] += 1


@kernel
def remember_answer(state: Record, action: int, column: int) -> None:
    state.claims[state.layer] |= only(state.claim)
    state.last_answer[state.seat] = action
    state.answer_counts[state.seat, column] += 1


@kernel
def remember_taking(state: Record, taker: int, cards: int) -> None:
    """Before the pile is cleared: each seat knows where its own and the turned-up cards go."""
    state.taken_cards = cards
    for seat in range(state.players):
        seen = cards if seat == taker else state.on_pile[seat] | state.turned_up
        for holder in range(len(state.hands)):
            state.seen_with[seat, holder] = without(state.seen_with[seat, holder], seen)
        if seat == taker:
            state.exposed[seat] |= without(cards, state.on_pile[seat]) | state.turned_up
        else:
            state.seen_with[seat, taker] |= seen
            state.exposed[seat] = without(state.exposed[seat], seen)
        state.old_claims[seat] |= state.claims[seat]
        state.claims[seat] = 0
