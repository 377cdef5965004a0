"""The `env` and `batch` functions that each game's module offers."""

from dataclasses import dataclass
from typing import Any

from .aec import CardEnv, Illegal
from .batch import Batch
from .game import GameRules


@dataclass(frozen=True)
class Entry:
    rules_type: type[GameRules]

    def env(
        self,
        *,
        render_mode: str | None = None,
        illegal: Illegal = "raise",
        reveal: str = "public",
        **options: Any,
    ) -> CardEnv:
        """A PettingZoo AEC environment. `options` are the fields of the game's `Rules`.

        An illegal action raises `ValueError`, or with `illegal="forfeit"` loses the game.
        `render()` shows `"public"` facts, one seat's knowledge (`reveal="player_0"`) or `"all"`.
        """
        return CardEnv(self.rules_type.from_mapping(options), render_mode, illegal, reveal)

    def batch(
        self, tables: int = 1024, seed: int | None = None, threads: int = 1, **options: Any
    ) -> Batch:
        """Many tables stepped together. `options` are the fields of the game's `Rules`."""
        return Batch(self.rules_type.from_mapping(options), tables, seed, threads)
