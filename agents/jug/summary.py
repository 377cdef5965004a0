"""What you and the rival have lately laid and answered. Saved weights depend on every line."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.core.fields import Field
from ...envs.jug.report import ANSWER, DEAL, LAY, TAKE
from ...envs.jug.rules import ANSWERS
from ..neural.summary import Summary

# Each field has a row for you and one for the rival, and then the latest first.
_LATEST = 3
_UNTESTED, _HONEST, _LIE, _SEVERAL = _KINDS = range(4)
FIELDS = (
    Field("lays", (2, _LATEST, len(_KINDS)), "one card that you never saw, honest, a lie, several"),
    Field("extras", (2, _LATEST), "their cards beyond the first / 3"),
    Field("drew", (2, _LATEST), "the draws before them / 3"),
    Field("on_pile", (2, _LATEST), "1 if nobody has taken them since"),
    Field("answers", (2, _LATEST, ANSWERS), "accept, JUG, or the other call"),
    Field("right", (2, _LATEST), "1 for a right call, and -1 for a wrong one"),
    Field("lay_counts", (2, len(_KINDS)), "lays of each kind / 4"),
    Field("answer_counts", (2, ANSWERS), "answers of each kind / 4"),
)


@kernel
def summarise(events: Array, out: Record) -> None:
    last = events[len(events) - 1]
    rival = last.seat if last.kind == LAY else 1
    own_lays = rivals_lays = own_answers = rivals_answers = 0
    is_on_pile = True
    for index in range(len(events) - 1, 0, -1):
        event = events[index]
        if event.kind == 0:
            break
        is_on_pile &= event.kind != TAKE and event.kind != DEAL
        if event.kind != ANSWER:
            continue
        if event.seat == 0 or event.seat == rival:
            _note_answer(event, out, rivals_answers if event.seat else own_answers)
            own_answers += event.seat == 0
            rivals_answers += event.seat != 0
        lay = events[index - 1]
        if lay.seat == 0 or lay.seat == rival:
            _note_lay(lay, event, out, rivals_lays if lay.seat else own_lays, is_on_pile)
            own_lays += lay.seat == 0
            rivals_lays += lay.seat != 0


@kernel
def _note_answer(answer: Record, out: Record, age: int) -> None:
    side = int(answer.seat != 0)
    out.answer_counts[side, answer.answer - 1] += 0.25
    if age < _LATEST:
        out.answers[side, age, answer.answer - 1] = 1
        out.right[side, age] = (answer.answer > 1) * (2 * answer.right - 1)


@kernel
def _note_lay(lay: Record, answer: Record, out: Record, age: int, is_on_pile: bool) -> None:
    side = int(lay.seat != 0)
    is_shown = answer.clubs | answer.diamonds | answer.hearts | answer.spades
    single = _LIE if answer.lie else _HONEST if is_shown or not side else _UNTESTED
    kind = _SEVERAL if answer.count > 1 else single
    out.lay_counts[side, kind] += 0.25
    if age < _LATEST:
        out.lays[side, age, kind] = 1
        out.extras[side, age] = min(answer.count - 1, 6) / 3
        out.drew[side, age] = lay.draws / 3
        out.on_pile[side, age] = is_on_pile


SUMMARY = Summary(FIELDS, summarise)
