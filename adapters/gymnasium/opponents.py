"""The agents that fill the seats around a learner."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ...agents.registry import AgentSpec, make, read_once
from ...common.arrays import Array
from ...envs.core.game import GameRules

OpponentSpec: TypeAlias = AgentSpec | Sequence[AgentSpec]


class Opponents:
    """Which agent sits where at each table, and what it plays.

    A list with one agent for each other seat sits in that order from the learner's left. A
    list of any other length is a pool, from which each seat draws at each deal.
    """

    def __init__(self, opponents: OpponentSpec, rules: GameRules, tables: int) -> None:
        specs = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not specs:
            raise ValueError("opponents must name at least one agent, not an empty list")
        self._rules = rules
        self._specs = [read_once(spec, rules) for spec in specs]  # type: ignore[arg-type]
        self._agents = [make(spec, rules) for spec in self._specs]
        self._is_pool = len(specs) not in (1, rules.players - 1)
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
            self._lineups[rows] = generator.integers(len(self._agents), size=shape)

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
