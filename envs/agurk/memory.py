"""What a careful player of Agurk remembers. The observation shows it, and no rule reads it."""

from ...common.arrays import Record
from ...common.compiler import inlined, kernel
from ..core.cards import NO_CARD, RANKS
from ..core.sets import only


@kernel
def forget_game(state: Record) -> None:
    state.last_seat = state.last_card = state.last_top_seat = 0
    for seat in range(len(state.hands)):
        state.last_trick[seat] = NO_CARD


@kernel
def forget_round(state: Record) -> None:
    for seat in range(len(state.hands)):
        state.played[seat] = state.floor[seat] = 0
        state.ceiling[seat] = RANKS - 1


@inlined
def remember_play(state: Record, card: int, rank: int) -> None:
    """A card below the one to match is its seat's lowest, and may show that it has no match."""
    seat, is_low = state.seat, rank < state.to_match
    state.last_seat, state.last_card = seat, card
    state.played[seat] |= only(card)
    state.floor[seat] = rank if is_low else state.floor[seat]
    ceiling = state.to_match - 1 if is_low & (not state.may_duck) else RANKS
    state.ceiling[seat] = min(state.ceiling[seat], ceiling)


@inlined
def remember_trick(state: Record) -> None:
    state.last_top_seat = state.top_seat
    for seat in range(len(state.hands)):
        state.last_trick[seat] = state.trick[seat]
