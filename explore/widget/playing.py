"""The table that a person plays at."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from ...agents.registry import AgentSpec
from ...envs.core.game import GameRules
from ...envs.core.replay import Replay
from ..live import Opponents
from ..narration import Moment, seat_names
from ..series import Series
from .base import Felt, traitlets

_LOG_LINES = 300
_FRAMES = 64
_RELOADING = "If you reload the page, run the cell again: the game goes on."
_GOING_ON = {"text": "Your unfinished game goes on.", "marks": ()}
# For each set of arguments, the table whose game a person is in the middle of.
_UNFINISHED: dict[str, "Table"] = {}


class Table(Felt):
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
        self._arguments = repr((rules, series.names, seat, seed))
        self._page: object = None
        self._log: list[dict[str, Any]] = []
        super().__init__(rules, series.names, pace=pace)
        self._show(list(series.new_game()))
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        seats = ", ".join(self._names)
        return f"<Table of {self._game.name}: {seats}. Run the cell to play, or play on.>"

    def replay(self) -> Replay:
        """The game on the table, as far as it has been played."""
        return self._series.replay()

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        self._appear_on(message.get("page"))
        # A second view of this widget may answer a position that has passed.
        if message.get("serial") != self.scene["serial"]:
            return
        match message:
            case {"play": list(moves)}:
                self._show(self._series.play(moves))
                _UNFINISHED[self._arguments] = self
            case {"hint": list(picks)}:
                try:
                    opinion = dataclasses.asdict(self._series.hint(picks))
                    self.set_trait("hint", {"serial": message["serial"], "picks": picks, **opinion})
                except ValueError as error:
                    self._show([], str(error))
            case {"deal": True}:
                self._log = []
                self._show(self._series.new_game())

    def _appear_on(self, page: object) -> None:
        """A reload drops a table that the notebook's file lacks, but the kernel keeps its game.

        The same table, made again and shown on the new page, goes on with that game.
        """
        is_new, self._page = self._page is None, page
        earlier = _UNFINISHED.get(self._arguments, self)
        if is_new and earlier._page != page and earlier.scene["legal"]:
            _UNFINISHED[self._arguments] = self
            self._series.take_over(earlier._series)
            self._log = [*earlier._log, _GOING_ON]
            self._show([])

    def _show(self, seen: Iterable[Moment], problem: str = "") -> None:
        series, frames = self._series, []
        try:
            for moment in seen:
                self._log += self._lines(moment)
                frames.append((moment, len(self._log)))
        except ValueError as error:
            problem = str(error)
        frames = frames[-_FRAMES:] or [(series.now(), len(self._log))]
        self._set_scene(
            kind="table",
            serial=self.scene.get("serial", 0) + 1,
            seat=series.seat,
            frames=[
                {"view": self._fields(each), "untold": len(self._log) - n} for each, n in frames
            ],
            log=self._log[-_LOG_LINES:],
            legal=series.board.legal if series.board.to_act == series.seat else [],
            coach=seat_names([series.coach.name])[0],
            results=dict(series.results),
            rulebook=[*self._game.rulebook(series.rules), _RELOADING],
            problem=problem,
        )
