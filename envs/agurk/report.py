"""What each observer learns from a move of Agurk, as rows of events. Only hands are private."""

from ...common.arrays import Array, Record
from ...common.compiler import inlined, kernel
from ..core.cards import NO_CARD
from ..core.events import FIRST_OWN_KIND, NEW_GAME, Events, note, note_hands, note_winners
from ..core.fields import Field
from . import events
from .rules import PLAYED, SEATS, TRICK_ENDED

KINDS = (events.Deal, events.Play, events.Trick, events.Show, events.Penalty)
DEAL, PLAY, TRICK, SHOW, PENALTY = range(FIRST_OWN_KIND, FIRST_OWN_KIND + len(KINDS))

FIELDS = (
    Field("round", (), "deal: the round's number, from 1"),
    Field("points", (), "penalty: the points scored"),
    Field("score", (), "penalty: the seat's new total"),
)


@inlined
def report(state: Record, seat: int, action: int, observer: int, out: Array) -> int:
    if action == NEW_GAME:
        return _report_deal(state, observer, out)
    note(out[0], PLAY, seat, state.last_card, 0)
    if state.event == PLAYED:
        return 1
    note(out[1], TRICK, state.last_top_seat, state.last_trick[state.last_top_seat], 0)
    return 2 if state.event == TRICK_ENDED else 2 + _report_round(state, observer, out[2:])


@kernel
def _report_deal(state: Record, observer: int, out: Array) -> int:
    note(out[0], DEAL, state.dealer, NO_CARD, 0)
    out[0].round = state.round + 1
    return 1 + note_hands(state, observer, out[1:])


@kernel
def _report_round(state: Record, observer: int, out: Array) -> int:
    rows = 0
    for seat in range(state.players):
        if state.shown[seat] != NO_CARD:
            note(out[rows], SHOW, seat, state.shown[seat], 0)
            rows += 1
    for seat in range(state.players):
        if state.penalties[seat]:
            note(out[rows], PENALTY, seat, state.shown[seat], 0)
            out[rows].points, out[rows].score = state.penalties[seat], state.scores[seat]
            rows += 1
    if state.terminated:
        return rows + note_winners(state, out[rows:])
    return rows + _report_deal(state, observer, out[rows:])


EVENTS = Events(KINDS, FIELDS, report, most_a_move=3 + 3 * SEATS)
