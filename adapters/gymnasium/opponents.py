"""The agents that fill the seats around a learner."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...agents.contract import Agent
from ...agents.registry import AgentSpec, make, names, read_once
from ...agents.seating import NOBODY
from ...common.arrays import Array
from ...common.options import real_number
from ...envs.core.game import GameRules

OpponentSpec: TypeAlias = (
    AgentSpec | Sequence[AgentSpec | tuple[AgentSpec, float]] | Mapping[AgentSpec, float]
)


class Opponents:
    """The agents, and which of them sit at a table.

    A list with one agent for each other seat sits in that order from the learner's left. A
    list of any other length, or one with weights, is a pool from which each seat draws.
    """

    def __init__(
        self, opponents: OpponentSpec | None, weights: Sequence[float] | None, rules: GameRules
    ) -> None:
        if opponents is None:
            opponents = "heuristic" if "heuristic" in names(rules) else "random"
        specs, self._shares = _specs_and_shares(opponents, weights)
        self._rules = rules
        self._specs = [read_once(spec, rules) for spec in specs]
        self._is_pool = self._shares is not None or len(specs) not in (1, rules.players - 1)
        seats = np.arange(rules.players)
        # By the learner's seat: each seat's place from its left, and -1 for its own.
        self._places = (seats - seats[:, None]) % rules.players - 1
        self._in_order: Array = np.where(self._places < 0, NOBODY, self._places % len(specs))

    def make(self, generator: np.random.Generator | None = None) -> list[Agent]:
        """The agents anew, because a factory may build randomness from its seed."""
        count = len(self._specs)
        seeds = generator.integers(2**32, size=count).tolist() if generator else [None] * count
        return [
            make(spec, self._rules, seed) for spec, seed in zip(self._specs, seeds, strict=True)
        ]

    def draw(self, learners: Array, generator: np.random.Generator) -> Array:
        """[tables, players]: which agent sits at each seat, around these learners' seats."""
        if not self._is_pool:
            return self._in_order[learners]
        shape = (len(learners), self._rules.players - 1)
        drawn = generator.choice(len(self._specs), shape, p=self._shares)
        places = self._places[learners]
        return np.where(places < 0, NOBODY, np.take_along_axis(drawn, places, axis=1))


def _specs_and_shares(opponents: Any, weights: Any) -> tuple[list[AgentSpec], Array | None]:
    """The agents, and each one's share of the seats if they have weights."""
    if isinstance(opponents, Mapping):
        opponents = list(opponents.items())
    specs = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if not specs:
        raise ValueError("opponents must name at least one agent, not an empty list")
    pairs = [each for each in specs if isinstance(each, list | tuple) and len(each) == 2]
    if pairs:
        if len(pairs) < len(specs) or weights is not None:
            raise ValueError("opponents must each have one weight, or leave it to opponent_weights")
        specs, weights = [spec for spec, _ in pairs], [weight for _, weight in pairs]
    if weights is None:
        return specs, None
    if np.shape(weights) != (len(specs),):
        raise ValueError(f"opponent_weights must be {len(specs)} numbers, not {weights!r}")
    shares = np.array([real_number("opponents' weights", weight, low=0) for weight in weights])
    if not shares.any():
        raise ValueError("opponents' weights must not all be 0")
    return specs, shares / shares.sum()
