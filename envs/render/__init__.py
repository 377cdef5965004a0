"""A table as text or as a picture. Only `canvas` and `card_art` need a drawing library."""

import warnings
from collections.abc import Callable
from typing import Any

from ...common.arrays import Array
from ..core.game import Game

RENDER_MODES = ("human", "ansi", "rgb_array")
RENDER_FPS = 2


def render_modes(game: Game) -> tuple[str, ...]:
    return RENDER_MODES if game.draw else RENDER_MODES[:2]


def render(game: Game, mode: str | None, view: Callable[[], Any]) -> str | Array | None:
    """Print the view (`human`), or return it as text (`ansi`) or a picture (`rgb_array`)."""
    if mode is None:
        warnings.warn("render() needs an environment made with a render_mode", stacklevel=3)
    elif mode == "rgb_array" and game.draw:
        return game.draw(view())
    elif mode == "ansi":
        return game.describe(view())
    else:
        print(game.describe(view()), end="\n\n")
    return None
