"""Import paths of earlier releases. Each is a module made of the names in its new homes."""

import importlib
import types
from importlib import abc, machinery
from typing import Any

_HOMES = {
    "jugurk.agents.files": ["common.files"],
    "jugurk.agents.seat": ["adapters.gymnasium.env"],
    "jugurk.agents.seat_vector": ["adapters.gymnasium.vector"],
    "jugurk.envs.bits": ["common.bits"],
    "jugurk.envs.cards": ["envs.core.cards"],
    "jugurk.envs.compiler": ["common.arrays", "common.compiler"],
    "jugurk.envs.fields": ["envs.core.fields"],
    "jugurk.envs.game": ["envs.core.game"],
    "jugurk.envs.loops": ["common.arrays"],
    "jugurk.envs.options": ["common.options"],
    "jugurk.envs.table": ["envs.core.state"],
    "jugurk.explore.advice": ["explore.agurk.saving"],
    "jugurk.explore.decisions": ["explore.watching"],
    "jugurk.explore.replay": ["envs.core.replay"],
    "jugurk.explore.widgets": ["explore.widget.playing", "explore.widget.viewer"],
}


class MovedModules(abc.MetaPathFinder, abc.Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> machinery.ModuleSpec | None:
        return machinery.ModuleSpec(name, self) if name in _HOMES else None

    def exec_module(self, module: types.ModuleType) -> None:
        for home in _HOMES[module.__name__]:
            names = vars(importlib.import_module(f"jugurk.{home}")).items()
            vars(module).update((name, value) for name, value in names if name[0] != "_")
        if module.__name__ == "jugurk.envs.game":
            vars(module)["Game"] = _registering(module.Game)


def _registering(game_type: Any) -> Any:
    """Under its first path, making a `Game` also registers it."""
    from .envs.entry import register

    return lambda **parts: register(game_type(**parts)).game
