"""What is said of a move in Agurk: each play that had an alternative."""

from ...common.arrays import Record
from ...common.bits import count
from ...common.compiler import kernel
from ...envs.agurk.rules import LOWEST_VALUE
from ...envs.core.cards import RANKS
from ..description import Description

_FIELDS = (
    "trick",  # from 1
    "leads",
    "highest",  # the value of the highest card that it may play
    "value",
    "choice",
)
_CHOICES = ("lowest", "between", "highest")


@kernel
def _describe(state: Record, action: int, move: Record) -> bool:
    lowest, highest = RANKS, 0
    for rank in range(RANKS):
        if state.legal[rank]:
            lowest, highest = min(lowest, rank), rank
    move.seat, move.leads = state.seat, state.seat == state.leader
    move.trick = count(state.played[state.seat]) + 1
    move.highest, move.value = highest + LOWEST_VALUE, action + LOWEST_VALUE
    move.choice = int(action > lowest) + int(action == highest)
    return lowest < highest


DESCRIPTION = Description(_FIELDS, _describe, lambda _names: {"choice": _CHOICES})
