"""The notebook's table and replay viewer. The browser is sent views, never a state or a seed."""

import dataclasses
import os
from collections.abc import Iterator
from importlib import resources
from typing import Any, NamedTuple

try:
    import traitlets
    from anywidget import AnyWidget
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("the table and the viewer need jugurk's 'notebooks' extra") from error

from ..agents.registry import AgentSpec
from ..common.options import whole_number
from ..envs import agurk
from ..envs.core.board import Board, is_pick
from ..envs.core.game import GameRules, game_of
from ..envs.core.replay import Move, Replay, boards
from .narration import narrate, seat_names
from .seating import Opponents
from .series import Series

_FILES = resources.files(__package__)
_LOG_LINES = 300
_FRAMES = 64
_STEPS_AROUND = 60


class _Felt(AnyWidget):
    # A widget is one module, so the scripts are joined and share their names.
    _esm = "\n".join(
        (_FILES / name).read_text("utf-8") for name in ("cards.js", "felt.js", "widgets.js")
    )
    _css = (_FILES / "table.css").read_text("utf-8")
    scene = traitlets.Dict(read_only=True).tag(sync=True)


class Table(_Felt):
    """Play against agents by mouse or keyboard.

    `against` is one agent for all the other seats, or a list. Hints come from `coach`, by
    default the first opponent. `pace` is the pause after each move, in seconds.
    """

    hint = traitlets.Dict(read_only=True).tag(sync=True)
    pace = traitlets.Float(min=0, max=60).tag(sync=True)

    def __init__(
        self,
        rules: GameRules,
        against: Opponents = "trained",
        *,
        seat: int = 0,
        seed: int | None = None,
        coach: AgentSpec | None = None,
        pace: float = 0.9,
    ) -> None:
        self._series = series = Series(rules, against, seat, seed, coach)
        self._log: list[dict[str, Any]] = []
        views = series.new_game()
        super().__init__(pace=pace)
        self._show(views)
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        series = self._series
        return f"<Table of {series.game.name}: {', '.join(series.names)}. Run the cell to play.>"

    def replay(self) -> Replay:
        """The game on the table, as far as it has been played."""
        return self._series.replay()

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        # A double click, or a second view of this widget, may answer a position that has passed.
        if message.get("serial") != self.scene["serial"]:
            return
        try:
            match message:
                case {"play": list(moves)}:
                    self._show(self._series.play(moves))
                case {"hint": list(picks)}:
                    opinion = self._series.hint(picks)
                    asked = {"serial": message["serial"], "picks": picks}
                    self.set_trait("hint", {**asked, **dataclasses.asdict(opinion)})
                case {"deal": True}:
                    views = self._series.new_game()
                    self._log = []
                    self._show(views)
        except ValueError as error:
            self._show([], str(error))

    def _show(self, views: list[Any], problem: str = "") -> None:
        series, frames = self._series, []
        for view in views:
            lines = narrate(series.game, view, series.names, symbols=True)
            if isinstance(view, agurk.View) and view.event == "round":
                self._log += [line._asdict() for line in lines[:2]]
                frames.append((_before_last_cards(view), len(self._log)))
                lines = lines[2:]
            self._log += [line._asdict() for line in lines]
            frames.append((view, len(self._log)))
        frames = frames[-_FRAMES:] or [(series.board.view(series.seat), len(self._log))]
        scene = {
            "kind": "table",
            "serial": self.scene.get("serial", 0) + 1,
            **_setting(series.rules, series.names),
            "frames": [
                {"view": dataclasses.asdict(view), "untold": len(self._log) - told}
                for view, told in frames
            ],
            "log": self._log[-_LOG_LINES:],
            "legal": series.board.legal if series.board.to_act == series.seat else [],
            "coach": seat_names([series.coach.name])[0],
            "results": dict(series.results),
            "rulebook": series.game.rulebook(series.rules),
            "problem": problem,
        }
        self.set_trait("scene", scene)


class _Step(NamedTuple):
    """A public move with the picks that led to it, and the board after it."""

    seat: int | None
    moves: tuple[Move, ...]
    board: Board


class Viewer(_Felt):
    """Step through a replay or its file, from one `seat` or with all cards up.

    `step` and `seat` can be set from Python too.
    """

    step = traitlets.Int().tag(sync=True)
    seat = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(
        self, replay: Replay | str | os.PathLike[str], seat: int | None = None, step: int = 0
    ) -> None:
        self._replay = replay if isinstance(replay, Replay) else Replay.load(replay)
        self._names = seat_names(self._replay.players)
        self._steps = list(_steps(self._replay))
        super().__init__(seat=seat, step=step)
        self._show()
        self.observe(self._show, ["step", "seat"])

    def __repr__(self) -> str:
        return f"<Viewer of {self._replay.rules.game}: {', '.join(self._names)}. Run the cell.>"

    @traitlets.validate("step")
    def _checked_step(self, proposal: Any) -> int:
        return whole_number("step", proposal.value, 0, len(self._steps) - 1)

    @traitlets.validate("seat")
    def _checked_seat(self, proposal: Any) -> int | None:
        seat = proposal.value
        return None if seat is None else whole_number("seat", seat, 0, len(self._names) - 1)

    def _show(self, _change: Any = None) -> None:
        near = range(len(self._steps))[max(self.step - _STEPS_AROUND, 1) :][: 2 * _STEPS_AROUND]
        scene = {
            "kind": "viewer",
            **_setting(self._replay.rules, self._names),
            "view": dataclasses.asdict(self._steps[self.step].board.view(self.seat)),
            "step": self.step,
            "steps": len(self._steps) - 1,
            "rows": [self._row(number) for number in near],
        }
        self.set_trait("scene", scene)

    def _row(self, number: int) -> dict[str, Any]:
        step = self._steps[number]
        lines = narrate(step.board.game, step.board.view(self.seat), self._names, symbols=True)
        # Another seat's probabilities would give its cards away.
        moves = step.moves if self.seat in (None, step.seat) else ()
        return {
            "step": number,
            "lines": [line._asdict() for line in lines],
            "moves": [move._asdict() for move in moves if move.probabilities],
        }


def _setting(rules: GameRules, names: list[str]) -> dict[str, Any]:
    return {"game": game_of(rules).name, "rules": dataclasses.asdict(rules), "names": names}


def _steps(replay: Replay) -> Iterator[_Step]:
    played = boards(replay)
    board = next(played)
    yield _Step(None, (), board.after())
    seat, moves = board.to_act, []
    for move, board in zip(replay.moves, played, strict=True):
        moves.append(move)
        if not is_pick(move.name):
            yield _Step(seat, tuple(moves), board.after())
            seat, moves = board.to_act, []


def _before_last_cards(view: agurk.View) -> agurk.View:
    """One move ends the last trick, the round and the next deal. This is the trick alone."""
    hands = tuple((card,) if card else () for card in view.shown)
    scores = tuple(score - new for score, new in zip(view.scores, view.penalties, strict=True))
    return dataclasses.replace(
        view,
        event="trick",
        hand=hands[view.seat or 0],
        hands=tuple(hand if seat == view.seat else None for seat, hand in enumerate(hands)),
        hand_sizes=tuple(map(len, hands)),
        playing=tuple(map(bool, hands)),
        scores=scores,
        round=view.round - (view.to_act is not None),
        to_act=view.last_trick_winner,
        winners=(),
        agurks=tuple(seat for seat in view.agurks if not view.penalties[seat]),
    )
