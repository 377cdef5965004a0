"""Replays, questions for agents, plots and the table widget."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..envs.core.replay import Replay
    from .agurk.plots import plot_shedding as plot_shedding
    from .agurk.saving import Saving
    from .curves import read_curves
    from .jug.plots import plot_bluffing as plot_bluffing
    from .jug.plots import plot_calling as plot_calling
    from .jug.plots import plot_tells as plot_tells
    from .position import Opinion, Position
    from .recording import record
    from .watching import Habits, habits
    from .widget.playing import Table
    from .widget.viewer import Viewer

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
    "Habits": "watching",
    "Opinion": "position",
    "Position": "position",
    "Replay": ".envs.core.replay",
    "Saving": "agurk.saving",
    "Table": "widget.playing",
    "Viewer": "widget.viewer",
    "habits": "watching",
    "plot_bluffing": "jug.plots",
    "plot_calling": "jug.plots",
    "plot_shedding": "agurk.plots",
    "plot_tells": "jug.plots",
    "read_curves": "curves",
    "record": "recording",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
