"""Registering a game, which gives it the `env` and `batch` functions and its ids."""

import re
from dataclasses import dataclass
from typing import Any

import gymnasium
import pettingzoo
from numpy.typing import DTypeLike

from .aec import CardEnv, Illegal
from .batch import Batch
from .core.game import GAMES, Game, GameRules


@dataclass(frozen=True)
class Entry:
    rules_type: type[GameRules]

    @property
    def game(self) -> Game:
        return GAMES[self.rules_type.game]

    def env(
        self,
        *,
        render_mode: str | None = None,
        illegal: Illegal = "raise",
        reveal: str = "public",
        history: int | None = None,
        **options: Any,
    ) -> CardEnv:
        """A PettingZoo AEC environment. `options` are the fields of the game's `Rules`.

        An illegal action raises `ValueError`, or with `illegal="forfeit"` loses the game.
        `render()` shows `"public"` facts, one seat's knowledge (`reveal="player_0"`) or `"all"`.
        With `history`, an observation also holds that many of the seat's latest events.
        """
        return CardEnv(self.rules_type.from_mapping(options), render_mode, illegal, reveal, history)

    def batch(
        self,
        tables: int = 1024,
        seed: int | None = None,
        threads: int = 1,
        *,
        history: int | None = None,
        dtype: DTypeLike = "float32",
        encoding: str = "plain",
        **options: Any,
    ) -> Batch:
        """Many tables stepped together. `options` are the fields of the game's `Rules`.

        With `encoding="symmetric"` or `"detailed"`, it shows features and takes choices.
        """
        rules = self.rules_type.from_mapping(options)
        return Batch(rules, tables, seed, threads, history, dtype, encoding)


def register(game: Game) -> Entry:
    """Make a game known to every part of jugurk, to PettingZoo and to Gymnasium."""
    if game.name != game.rules_type.game or not re.fullmatch("[a-z][a-z0-9_]*", game.name):
        raise ValueError(
            f"a game's name must be a lower-case word and equal its Rules.game, not {game.name!r}"
        )
    entry, known = Entry(game.rules_type), GAMES.get(game.name)
    # A notebook's cell may be run again, but one module cannot take another's game.
    if known and (home := known.rules_type.__module__) not in (
        game.rules_type.__module__,
        "__main__",
    ):
        raise ValueError(f"{home} has already registered a game named {game.name!r}")
    GAMES[game.name] = game
    pettingzoo.register("aec", f"jugurk/{game.name}-v{game.version}", entry.env)
    pettingzoo.register(
        "parallel",
        f"jugurk/{game.name}-v{game.version}",
        "jugurk.adapters.pettingzoo:parallel_env",
        kwargs={"game": game.name},
    )
    gymnasium.register(
        f"jugurk/{game.name.title()}-v{game.version}",
        entry_point="jugurk.adapters.gymnasium.env:SeatEnv",
        vector_entry_point="jugurk.adapters.gymnasium.vector:SeatVectorEnv",
        kwargs={"game": game.name},
    )
    gymnasium.register(
        f"jugurk/{game.name.title()}Text-v{game.version}",
        entry_point="jugurk.adapters.text.seat_env:TextSeatEnv",
        kwargs={"game": game.name},
    )
    return entry
