"""What the table's scripts are sent, as plain data. Nothing here needs a notebook."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...envs.core.game import GameRules, game_of
from ..narration import Moment, narrate, seat_names
from ..presentation import PRESENTATIONS
from ..series import Series

_HERE = Path(__file__).parent
_LOG_LINES = 300
_FRAMES = 64
_GOING_ON = {"text": "Your unfinished game goes on.", "marks": ()}


def _joined(*names: str, each_game: str) -> str:
    files = [*(_HERE / name for name in names), *sorted(_HERE.parent.glob(f"*/{each_game}"))]
    return "\n".join(file.read_text("utf-8") for file in dict.fromkeys(files))


# A widget is one module, so the scripts are joined and share their names.
SCRIPT = _joined("cards.js", "felt.js", "shell.js", "table.js", "viewer.js", each_game="felt.js")
STYLE = _joined("style.css", each_game="felt.css")


def setting(rules: GameRules, names: Sequence[str]) -> dict[str, Any]:
    """The part of a scene that no move changes."""
    return {"game": rules.game, "rules": dataclasses.asdict(rules), "names": names}


def view_fields(rules: GameRules, moment: Moment) -> dict[str, Any]:
    if PRESENTATIONS[rules.game].has_felt:
        return _as_dict(moment.view)
    text = game_of(rules).describe(moment.view)
    return {"text": text, "to_act": moment.to_act, "winners": moment.winners}


def _as_dict(view: Any) -> dict[str, Any]:
    """Views are frozen, so the slow deep copy of `dataclasses.asdict` is not needed."""
    fields = vars(view).items()
    return {
        name: _as_dict(each) if dataclasses.is_dataclass(each) else each for name, each in fields
    }


def log_lines(moment: Moment, names: Sequence[str]) -> list[dict[str, Any]]:
    return [line._asdict() for line in narrate(moment, names, symbols=True)]


class TableScenes:
    """Answers the messages of table.js with a new `scene` or `hint`.

    `notes` are paragraphs to show after the rules. There is no scene until `deal` or `show`.
    """

    def __init__(self, series: Series, notes: Sequence[str] = ()) -> None:
        self.series = series
        self.scene: dict[str, Any] = {}
        self.hint: dict[str, Any] = {}
        self._log: list[dict[str, Any]] = []
        self._rulebook = [*series.game.rulebook(series.rules), *notes]

    def receive(self, message: Mapping[str, Any]) -> None:
        # A second view of this table may answer a position that has passed.
        if message.get("serial") != self.scene["serial"]:
            return
        match message:
            case {"play": list(moves)}:
                self.show(self.series.play(moves))
            case {"hint": list(picks)}:
                try:
                    opinion = dataclasses.asdict(self.series.hint(picks))
                    self.hint = {"serial": message["serial"], "picks": picks, **opinion}
                except ValueError as error:
                    self.show([], str(error))
            case {"deal": True}:
                self.deal()

    def deal(self) -> None:
        self._log = []
        self.show(self.series.new_game())

    def go_on_with(self, series: Series) -> None:
        """Keep the game and the score, and play on against the agents of `series`."""
        series.resume(self.series.replay())
        series.results = self.series.results
        self.series = series
        if series.board.to_act is not None and self._log[-1:] not in ([], [_GOING_ON]):
            self._log.append(_GOING_ON)
        self.show(series.play([]))

    def show(self, moments: Iterable[Moment], problem: str = "") -> None:
        """Make a scene with a frame for each moment. An illegal move or a failed agent is told."""
        series, frames = self.series, []
        try:
            for moment in moments:
                self._log += log_lines(moment, series.names)
                frames.append((moment, len(self._log)))
        except ValueError as error:
            problem = str(error)
        frames = frames[-_FRAMES:] or [(series.now(), len(self._log))]
        self.scene = {
            **setting(series.rules, series.names),
            "kind": "table",
            "serial": self.scene.get("serial", 0) + 1,
            "seat": series.seat,
            "frames": [
                {"view": view_fields(series.rules, moment), "untold": len(self._log) - told}
                for moment, told in frames
            ],
            "log": self._log[-_LOG_LINES:],
            "legal": series.board.legal if series.board.to_act == series.seat else [],
            "coach": seat_names([series.coach.name])[0],
            "results": dict(series.results),
            "rulebook": self._rulebook,
            "problem": problem,
        }
