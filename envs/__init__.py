"""The games. Importing this registers them with PettingZoo and Gymnasium."""

import gymnasium
import pettingzoo

from . import agurk, jug
from .game import GAMES

__all__ = ["agurk", "jug"]

for _game in GAMES.values():
    pettingzoo.register(
        "aec", f"jugurk/{_game.name}-v{_game.version}", f"jugurk.envs.{_game.name}:env"
    )
    gymnasium.register(
        f"jugurk/{_game.name.title()}-v{_game.version}",
        entry_point="jugurk.agents.seat:SeatEnv",
        vector_entry_point="jugurk.agents.seat_vector:SeatVectorEnv",
        kwargs={"game": _game.name},
    )
