"""Which fixed opponent sits at which of a run's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import agents
from ...agents.seating import NOBODY
from ...common.arrays import Array
from ...envs.core.game import GameRules
from ..settings import Settings


class Opponents:
    """At a table with an opponent, the learner has one seat and that agent all the others.

    Tables take the sets of rules in turn, then the learner's seats, and then the opponents.
    """

    def __init__(
        self, specs: Sequence[Any], all_rules: Sequence[GameRules], settings: Settings
    ) -> None:
        self._all_rules, self._settings = all_rules, settings
        # An agent that is listed several times answers all its tables in one call.
        keys = [spec if isinstance(spec, str) else id(spec) for spec in specs]
        wanted = {
            (key, rules): spec for key, spec in zip(keys, specs, strict=True) for rules in all_rules
        }
        self.agents = [
            agents.make(spec, rules, settings.seed) for (_, rules), spec in wanted.items()
        ]
        places = {pair: place for place, pair in enumerate(wanted)}
        self._places = np.array([[places[key, rules] for rules in all_rules] for key in keys])
        for agent in self.agents if len(set(all_rules)) > 1 else ():
            agent.require_policy("training under several sets of rules", history=True)

    @property
    def run_users_code(self) -> bool:
        return any(
            agent.is_player
            or getattr(agent.policy, "network", None)
            or not type(agent.policy).__module__.startswith(agents.__name__)
            for agent in self.agents
        )

    def owners(self, seats: int) -> Array:
        """[tables, seats]: the place in `agents` of who sits there, or NOBODY for the learner."""
        settings, numbers = self._settings, np.arange(self._settings.tables)
        owners = np.full((settings.tables, seats), NOBODY)
        if self.agents:
            numbers = numbers[numbers < settings.tables * settings.opponent_share]
            turn, rules = np.divmod(numbers, len(self._all_rules))
            players = np.array([each.players for each in self._all_rules])[rules]
            turn, learners_seat = np.divmod(turn, players)
            listed = self._in_turn(turn.max(initial=0) + 1)[turn]
            owners[numbers] = self._places[listed, rules][:, None]
            owners[numbers, learners_seat] = NOBODY
        return owners

    def _in_turn(self, turns: int) -> Array:
        if not (weights := self._settings.opponent_weights):
            return np.arange(turns) % len(self._places)
        ends = np.cumsum(weights) / sum(weights)
        # Mixed, because the last tables are those with start states.
        return np.random.default_rng(0).permutation(
            ends.searchsorted((np.arange(turns) + 0.5) / turns)
        )
