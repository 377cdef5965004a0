"""The networks that ship with the package: the best there are, or those of the first release."""

import functools
import warnings
from pathlib import Path
from typing import Any

from ..envs.core.game import GameRules
from .neural import checkpoint
from .neural.checkpoint import Checkpoint
from .neural.policy import NetworkPolicy, policy_of

_FIRST = "-v0"


def shipped(rules: GameRules, seed: int | None = None) -> NetworkPolicy:
    """The shipped network that was trained nearest to these rules, and the newest of those."""
    return policy_of(_nearest_shipped(rules, ""), rules)


def first_shipped(rules: GameRules, seed: int | None = None) -> NetworkPolicy:
    return policy_of(_nearest_shipped(rules, _FIRST), rules)


@functools.cache
def _nearest_shipped(rules: GameRules, ending: str) -> Checkpoint:
    """Cached, so that the warning is given once for each set of rules."""
    candidates = [
        (saved, _differences(options, rules))
        for saved in _all_shipped(rules.game, ending)
        for options in saved.header.rules
    ]
    saved, differences = min(
        candidates, key=lambda each: ("variant" in each[1], "players" in each[1], len(each[1]))
    )
    if differences:
        asked = ", ".join(f"{name}={getattr(rules, name)!r}" for name in differences)
        known = ", ".join(f"{name}={value!r}" for name, value in differences.items())
        warnings.warn(
            f"the agent 'trained{ending}' was not trained for {asked}; "
            f"it plays as it learned with {known}",
            stacklevel=1,
        )
    return saved


def _differences(stored: dict[str, Any], rules: GameRules) -> dict[str, Any]:
    """An option that came after the network was trained counts with its default."""
    known = vars(type(rules).from_mapping(stored))
    return {name: value for name, value in known.items() if getattr(rules, name) != value}


@functools.cache
def _all_shipped(game: str, ending: str) -> list[Checkpoint]:
    """Those that learned the fewest sets of rules come first, and the first release's last."""
    paths = (Path(__file__).parent / game / "weights").glob(f"{game}-*{ending}.safetensors")
    saved = {path.stem: checkpoint.load(path, game) for path in sorted(paths)}
    names = sorted(saved, key=lambda name: (name.endswith(_FIRST), len(saved[name].header.rules)))
    return [saved[name] for name in names]
