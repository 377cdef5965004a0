"""The viewer that steps through a replay."""

import collections
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...common.options import whole_number
from ...envs.core.replay import Replay, boards
from ..guide import GUIDES
from ..narration import Moment, Narrator, seat_names
from .base import Felt, traitlets

_STEPS_AROUND = 60


class _Step(NamedTuple):
    """A moment, and the numbers of the moves behind it that the viewer's seat may look into."""

    moment: Moment
    moves: range


class Viewer(Felt):
    """Step through a replay or its file, from one `seat` or with all cards up.

    `step` and `seat` can be set from Python too.
    """

    step = traitlets.Int().tag(sync=True)
    seat = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(
        self, replay: Replay | str | os.PathLike[str], seat: int | None = None, step: int = 0
    ) -> None:
        self._replay = replay if isinstance(replay, Replay) else Replay.load(replay)
        self._words: dict[int, list[str]] = collections.defaultdict(list)
        for entry in self._replay.transcript:
            self._words[entry["move"]] += _replies(entry)
        self._steps = list(_steps(self._replay, None))
        super().__init__(self._replay.rules, seat_names(self._replay.players), seat=seat, step=step)
        self._seen_by: int | None = None
        self._show()
        self.observe(self._show, ["step", "seat"])

    def __repr__(self) -> str:
        return f"<Viewer of {self._game.name}: {', '.join(self._names)}. Run the cell.>"

    @traitlets.validate("step")
    def _checked_step(self, proposal: Any) -> int:
        return whole_number("step", proposal.value, 0, len(self._steps) - 1)

    @traitlets.validate("seat")
    def _checked_seat(self, proposal: Any) -> int | None:
        seat = proposal.value
        return None if seat is None else whole_number("seat", seat, 0, len(self._names) - 1)

    def _show(self, _change: Any = None) -> None:
        if self.seat != self._seen_by:
            self._steps, self._seen_by = list(_steps(self._replay, self.seat)), self.seat
        # A seat does not know what is to come, so the page is not told either.
        ahead = _STEPS_AROUND if self.seat is None else 0
        near = range(len(self._steps))[max(self.step - _STEPS_AROUND, 1) : self.step + ahead + 1]
        self._set_scene(
            kind="viewer",
            view=self._fields(self._steps[self.step].moment),
            step=self.step,
            steps=len(self._steps) - 1,
            rows=[self._row(number) for number in near],
        )

    def _row(self, number: int) -> dict[str, Any]:
        moment, numbers = self._steps[number]
        moves = [self._replay.moves[each] for each in numbers]
        named = [{"text": move.name, "marks": ()} for move in moves]
        return {
            "step": number,
            "lines": self._lines(moment) or named or [{"text": "Another seat moves.", "marks": ()}],
            "moves": [move._asdict() for move in moves if move.probabilities],
            "words": [
                text for each in numbers for text in self._words[each] if number == self.step
            ],
        }


def _steps(replay: Replay, seat: int | None) -> Iterator[_Step]:
    """Another seat's probabilities and words would give its cards away, so they are left out."""
    is_private, played = GUIDES[replay.rules.game].is_private, boards(replay)
    board = next(played)
    narrator = Narrator(board, seat)
    yield _Step(narrator.now(), range(0))
    mover, first = board.to_act, 0
    for made, (move, board) in enumerate(zip(replay.moves, played, strict=True), 1):
        if not is_private(move.name):
            moment, *later = narrator.moments()
            yield _Step(moment, range(first, made) if seat in (None, mover) else range(0))
            yield from (_Step(each, range(0)) for each in later)
            mover, first = board.to_act, made


def _replies(entry: Mapping[str, Any]) -> Iterator[str]:
    messages = entry.get("messages")
    for message in messages if isinstance(messages, list | tuple) else ():
        match message:
            case {"role": "assistant", "content": str(text)}:
                yield text
    if "fault" in entry:
        yield str(entry["fault"])
