"""What the table and the viewer share."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...common.extras import needs_extra
from ...envs.core.game import GameRules, game_of
from ..guide import GUIDES
from ..narration import Moment, narrate

with needs_extra("notebooks", "a table or a viewer"):
    import traitlets as traitlets
    from anywidget import AnyWidget

_HERE = Path(__file__).parent


def _joined(*names: str, each_game: str) -> str:
    files = [*(_HERE / name for name in names), *sorted(_HERE.parent.glob(f"*/{each_game}"))]
    return "\n".join(file.read_text("utf-8") for file in dict.fromkeys(files))


class Felt(AnyWidget):
    # A widget is one module, so the scripts are joined and share their names.
    _esm = _joined("cards.js", "felt.js", "shell.js", "table.js", "viewer.js", each_game="felt.js")
    _css = _joined("style.css", each_game="felt.css")
    scene = traitlets.Dict(read_only=True).tag(sync=True)

    def __init__(self, rules: GameRules, names: Sequence[str], **traits: Any) -> None:
        self._game, self._rules, self._names = game_of(rules), rules, names
        super().__init__(**traits)
        # Before any slow work: silence is how the page learns of a kernel's restart.
        self.on_msg(lambda *_: self.send({"heard": True}))

    def _set_scene(self, **scene: Any) -> None:
        setting = {"game": self._game.name, "rules": dataclasses.asdict(self._rules)}
        self.set_trait("scene", {**setting, "names": self._names, **scene})

    def _fields(self, moment: Moment) -> dict[str, Any]:
        if GUIDES[self._game.name].has_felt:
            return dataclasses.asdict(moment.view)
        text = self._game.describe(moment.view)
        return {"text": text, "to_act": moment.to_act, "winners": moment.winners}

    def _lines(self, moment: Moment) -> list[dict[str, Any]]:
        return [line._asdict() for line in narrate(moment, self._names, symbols=True)]
