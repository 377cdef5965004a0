"""What a dataset of Jug holds beside the decisions: each lay, in its own row and its answer's."""

from ...common.arrays import Record
from ...common.bits import lowest
from ...common.compiler import kernel
from ...envs.jug.rules import CALL_JUG, call_is_right, claimed_card, lay_has_extras
from ..datasets.columns import Columns, note_hands


@kernel
def _note_lay(state: Record, row: Record) -> None:
    if state.answering:
        row.claim = claimed_card(state)
        row.true_card, row.true_cards = lowest(state.lay_first), state.lay
        row.true_lie, row.true_several = call_is_right(state, CALL_JUG), lay_has_extras(state)


@kernel
def _note_decision(state: Record, row: Record) -> None:
    row.answering = state.answering
    note_hands(state, row)
    _note_lay(state, row)


COLUMNS = Columns(
    {
        "answering": "flag",
        "claim": "card",
        "true_card": "card",
        "true_cards": "cards",
        "true_lie": "flag",
        "true_several": "flag",
        "true_hands": "hands",
    },
    before=_note_decision,
    after=_note_lay,
)
