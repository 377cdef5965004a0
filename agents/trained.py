"""The networks that ship with the package."""

import dataclasses
import functools
import warnings
from pathlib import Path

from ..envs.core.game import GameRules
from .neural import checkpoint
from .neural.checkpoint import Checkpoint
from .neural.policy import NetworkPolicy, policy_of


def shipped(rules: GameRules, seed: int | None = None) -> NetworkPolicy:
    """The shipped network that was trained nearest to these rules."""
    del seed
    return policy_of(_nearest_shipped(rules), rules)


@functools.cache
def _nearest_shipped(rules: GameRules) -> Checkpoint:
    """Cached, so that the warning is given once for each set of rules."""
    wanted = dataclasses.asdict(rules)
    candidates = [
        (saved, {name: value for name, value in options.items() if wanted[name] != value})
        for saved in _all_shipped(rules.game)
        for options in saved.header.rules
    ]
    saved, differences = min(
        candidates, key=lambda each: ("variant" in each[1], "players" in each[1], len(each[1]))
    )
    if differences:
        asked = ", ".join(f"{name}={wanted[name]!r}" for name in differences)
        known = ", ".join(f"{name}={value!r}" for name, value in differences.items())
        warnings.warn(
            f"the agent 'trained' was not trained for {asked}; it plays as it learned with {known}",
            stacklevel=1,
        )
    return saved


@functools.cache
def _all_shipped(game: str) -> list[Checkpoint]:
    weights = (Path(__file__).parent / game / "weights").glob("*.safetensors")
    return [checkpoint.load(path, game) for path in sorted(weights)]
