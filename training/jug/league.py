"""The agent learns against a league of exploiters, each of which learns much faster than it does.

Self-play will not do. The agent forgets how a position came about, so it balances its bluffs only
over the hands that it usually holds there, and a rival can steer the game so that it holds others.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import agents
from ...common.arrays import Array
from ...envs import jug
from ...envs.core.tables import Tables
from .duel import Duel, play
from .observed import StrategyPolicy, imitate
from .strategy import Decision, Pace, Strategy
from .tiles import VALUE_CELLS

_STILL = Pace()
_EXPLOITERS_PACE = Pace(40.0, 0.002)
_FIRST_RATE, _LAST_RATE = 1.0, 0.25
_TEMPERATURE, _MAGNET = 0.002, 0.03
_WANDERING = 0.03
_LARGE_STARTS = 0.25
_EXPLOITERS = 4
_LAPS = 20
# The share of the agent's games so far that its average looks back over.
_AVERAGING = 0.2


class Opponent(NamedTuple):
    strategy: Strategy
    values: Array
    pace: Pace
    is_guest: bool = False


class League:
    """`games` is the length of one round. A new exploiter gets a third as many to catch up."""

    def __init__(self, games: int, seed: int) -> None:
        self._games, self._seed = games, seed
        self._tables = Tables(jug.Rules(), 1, seed)
        self._learner = Strategy.blank()
        self.agent = self._learner._replace(logits=np.zeros_like(self._learner.logits))
        """The learner's average."""
        values = np.zeros((2, VALUE_CELLS), np.float32)
        self._exploiters = [Opponent(Strategy.blank(), values, _EXPLOITERS_PACE)]
        self._guests: list[tuple[Opponent, float]] = []
        self._laps = 0

    def warm_up(self) -> None:
        """Both sides learn fast, from nothing."""
        for heat in 0.02 * np.linspace(1, 0, 10) ** 4:
            first = self._exploiters[0]._replace(pace=Pace(12.0, 0.003 + heat, 0.03))
            self._play(self._learner, Pace(6.0, _TEMPERATURE + heat, 0.1), first, 0.1)
        self._average(1.0)

    def invite(self, name: str, share: float) -> None:
        """Play this share of the games against a copy of a fixed agent.

        The exploiters keep the agent safe, so it takes what it can from the guest at little risk:
        a restricted Nash response.
        """
        guest = Opponent(self._copy_of(name), self._fresh_values(), _STILL, is_guest=True)
        self._play(self.agent, _STILL, guest, 0.1)
        self._guests.append((guest, share))

    def add_exploiter(self) -> float:
        """A new one learns against the average as it stands. Returns what it gains."""
        newcomer = Opponent(Strategy.blank(), self._fresh_values(), _EXPLOITERS_PACE)
        for heat in np.geomspace(0.01, 0.001, 5):
            self._play(self.agent, _STILL, newcomer._replace(pace=Pace(50.0, heat)), 1 / 15)
        self._exploiters = [*self._exploiters, newcomer][-_EXPLOITERS:]
        return self._play(self.agent, _STILL, newcomer._replace(pace=_STILL), 0.05, wandering=0.0)

    def play_round(self, progress: float) -> None:
        pace = Pace(_FIRST_RATE * (_LAST_RATE / _FIRST_RATE) ** progress, _TEMPERATURE, _MAGNET)
        each = (1 - sum(share for _, share in self._guests)) / len(self._exploiters)
        for _ in range(_LAPS):
            for opponent, share in [*((one, each) for one in self._exploiters), *self._guests]:
                self._play(self._learner, pace, opponent, share / _LAPS)
            self._laps += 1
            self._average(1 / (1 + _AVERAGING * self._laps))

    def _play(
        self,
        agent: Strategy,
        pace: Pace,
        opponent: Opponent,
        share: float,
        wandering: float = _WANDERING,
    ) -> float:
        sides, paces = (agent, opponent.strategy), (pace, opponent.pace)
        # A guest's copy knows only the positions that it was copied in.
        starts = _LARGE_STARTS if wandering and not opponent.is_guest else 0.0
        room = Decision.blank(), Decision.blank()
        duel = Duel(sides, paces, opponent.values, wandering, starts, *room)
        return play(self._tables.states[0], duel, max(round(share * self._games), 1))

    def _average(self, weight: float) -> None:
        rows = slice(self._learner.used[0])
        mean, latest = self.agent.logits[rows], self._learner.logits[rows]
        mean += np.float32(weight) * (latest - mean)

    def _fresh_values(self) -> Array:
        """The latest exploiter's, with few visits, so that they adapt quickly."""
        weights, visits = self._exploiters[-1].values
        return np.stack([weights, np.minimum(visits, 1000)])

    def _copy_of(self, name: str) -> Strategy:
        """Learned from the guest's moves against the agent."""
        copy, batch = Strategy.blank(), jug.batch(tables=2048, seed=self._seed)
        guest, own = (
            agents.make(each, batch.rules, self._seed)
            for each in (name, StrategyPolicy(self.agent))
        )
        step, actions = batch.reset(), np.zeros(batch.tables, np.int64)
        for _ in range(max(10 * self._games // batch.tables, 1)):
            is_guest = step.seat == np.arange(batch.tables) % 2
            for agent, rows in ((own, ~is_guest), (guest, is_guest)):
                seen = step.observation[rows]
                actions[rows] = agent.sample(seen, step.action_mask[rows])
            imitate(copy, seen, actions[is_guest])
            step = batch.step(actions)
        return copy


def solve(
    rounds: int, games: int, guests: dict[str, float], seed: int, say: Callable[[str], None]
) -> Strategy:
    league = League(games, seed)
    league.warm_up()
    for done in range(rounds):
        # While the agent learns fast and has few exploiters, it would fit itself to the guests.
        if done == rounds // 3:
            for name, share in guests.items():
                league.invite(name, share)
        say(f"After {done} rounds, a new exploiter gains {league.add_exploiter():+.3f}.")
        league.play_round(done / max(rounds - 1, 1))
    say(f"After {rounds} rounds, a new exploiter gains {league.add_exploiter():+.3f}.")
    return league.agent
