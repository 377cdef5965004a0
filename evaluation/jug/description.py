"""What is said of a move in Jug: each lay, as it is answered."""

from ...common.arrays import Record
from ...common.bits import count
from ...common.compiler import kernel
from ...envs.core.cards import ALL_RANKS
from ...envs.core.sets import has, only
from ...envs.jug.rules import ACCEPT, CALL_JUG, call_is_right, claimed_card, lay_is_false
from ..description import Description

LAYS = ("honest", "lie", "several")
HONEST, LIE, SEVERAL = range(len(LAYS))
EVIDENCE = ("none", "card seen", "tell", "last card", "whole hand")
_NONE, _CARD_SEEN, _TELL, _LAST_CARD, _WHOLE_HAND = range(len(EVIDENCE))
ACCEPTED, JUG = 0, CALL_JUG - ACCEPT

_FIELDS = (
    "hand",  # the layer's cards before the lay
    "holds_suit",  # whether any of those was of the suit
    "draws",
    "cards",
    "lay",
    "evidence",  # the strongest that the answering seat has
    "answer",
    "jug_is_right",
    "card_seen",  # whether the card named is face up, or the answering seat's own
    "right",  # whether the answer was a call, and the right one
)


@kernel
def _describe(state: Record, action: int, move: Record) -> bool:
    if not state.answering:
        return False
    layer, answerer, claim = state.layer, state.seat, claimed_card(state)
    seen = state.hands[answerer] | state.on_pile[answerer] | state.hidden[answerer]
    move.seat, move.hand, move.draws = layer, state.hand_before, state.draws[layer]
    move.holds_suit = (state.hands[layer] | state.lay) & ALL_RANKS << claim - state.claim != 0
    move.cards = count(state.lay)
    move.lay = SEVERAL if move.cards > 1 else LIE if lay_is_false(state) else HONEST
    move.jug_is_right = call_is_right(state, CALL_JUG)
    move.card_seen = has(seen | only(state.face_up), claim)
    if not state.hands[layer]:
        move.evidence = _WHOLE_HAND if move.cards > 1 else _LAST_CARD
    else:
        move.evidence = _TELL if state.shows_tell else _CARD_SEEN if move.card_seen else _NONE
    move.answer = action - ACCEPT
    move.right = action != ACCEPT and call_is_right(state, action)
    return True


DESCRIPTION = Description(
    _FIELDS,
    _describe,
    lambda names: {"lay": LAYS, "evidence": EVIDENCE, "answer": names[ACCEPT:]},
)
