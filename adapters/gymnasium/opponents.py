"""The agents that fill the seats around a learner."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...agents.registry import AgentSpec, make, read_once
from ...common.arrays import Array
from ...common.options import real_number
from ...envs.core.game import GameRules

OpponentSpec: TypeAlias = (
    AgentSpec | Sequence[AgentSpec | tuple[AgentSpec, float]] | Mapping[AgentSpec, float]
)


class Opponents:
    """Which agent sits where at each table, and what it plays.

    A list with one agent for each other seat sits in that order from the learner's left. A
    list of any other length, or one with weights, is a pool: each seat draws from it at each deal.
    """

    def __init__(
        self,
        opponents: OpponentSpec,
        weights: Sequence[float] | None,
        rules: GameRules,
        tables: int,
    ) -> None:
        specs, self._shares = _specs_and_shares(opponents, weights)
        self._rules = rules
        self._specs = [read_once(spec, rules) for spec in specs]
        self._agents = [make(spec, rules) for spec in self._specs]
        self._is_pool = self._shares is not None or len(specs) not in (1, rules.players - 1)
        self._lineups = np.tile(np.arange(rules.players - 1), (tables, 1))

    def reseed(self, generator: np.random.Generator) -> None:
        """Make the agents anew, because a factory may have built randomness from its seed."""
        seeds = generator.integers(2**32, size=len(self._specs)).tolist()
        self._agents = [
            make(spec, self._rules, seed) for spec, seed in zip(self._specs, seeds, strict=True)
        ]

    def draw(self, rows: Array, generator: np.random.Generator) -> None:
        """Seat the opponents of a new game at these tables."""
        if self._is_pool:
            shape = (len(rows), self._rules.players - 1)
            self._lineups[rows] = generator.choice(len(self._agents), shape, p=self._shares)

    def actions(self, rows: Array, places: Array, observations: Array, masks: Array) -> Array:
        """Each table's action, by the agent that sits `places` to the learner's left."""
        if len(self._agents) == 1:
            return self._agents[0].sample(observations, masks)
        sitting = self._lineups[rows, places % self._rules.players - 1]
        actions = np.empty(len(rows), np.int64)
        for index in np.unique(sitting):
            own = sitting == index
            actions[own] = self._agents[index].sample(observations[own], masks[own])
        return actions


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
