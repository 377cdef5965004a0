"""The order of this round's latest plays. Saved weights depend on every line here."""

from ...common.arrays import Array, Record
from ...common.bits import write
from ...common.compiler import kernel
from ...envs.agurk.report import DEAL, PLAY
from ...envs.core.cards import RANKS
from ...envs.core.fields import Field
from ..neural.summary import Summary

_LATEST = 4
FIELDS = (
    Field(
        "plays",
        (2, _LATEST, 3),
        "yours and the next seat's, latest first: the card's height, whether it led, and whether "
        "it was lower than the one before",
    ),
)


@kernel
def summarise(events: Array, out: Record) -> None:
    own = theirs = 0
    for index in range(len(events) - 1, 0, -1):
        event, before = events[index], events[index - 1]
        if event.kind == 0 or event.kind == DEAL:
            break
        age = theirs if event.seat else own
        if event.kind == PLAY and event.seat < 2 and age < _LATEST:
            rank, leads = (event.card - 1) % RANKS, before.kind != PLAY
            is_lower = not leads and rank < (before.card - 1) % RANKS
            write(out.plays[event.seat, age], 0, ((rank + 1) / RANKS, leads, is_lower))
            own += event.seat == 0
            theirs += event.seat == 1


SUMMARY = Summary(FIELDS, summarise)
