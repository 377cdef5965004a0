"""Replays, questions for agents, plots and the table widget."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..envs.core.replay import Replay
    from .advice import Saving
    from .curves import read_curves
    from .decisions import Habits, habits
    from .position import Opinion, Position
    from .recording import record
    from .widgets import Table, Viewer

__all__ = [
    "Habits",
    "Opinion",
    "Position",
    "Replay",
    "Saving",
    "Table",
    "Viewer",
    "habits",
    "read_curves",
    "record",
]

# Imported on first use, so that `jugurk play` starts without the notebook libraries.
_MODULES = {
    "Habits": "decisions",
    "Opinion": "position",
    "Position": "position",
    "Replay": ".envs.core.replay",
    "Saving": "advice",
    "Table": "widgets",
    "Viewer": "widgets",
    "habits": "decisions",
    "read_curves": "curves",
    "record": "recording",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
