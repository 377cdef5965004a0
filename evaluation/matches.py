"""One agent against a field of another, or several at mixed tables, on shared deals."""

import dataclasses
import functools
import operator

import numpy as np

from ..agents.registry import AgentSpec, make, read_once
from ..common.arrays import Array
from ..common.options import whole_number
from ..envs.core.game import GameRules, game_of
from .arena import play_deals
from .totals import Match, Totals

MAX_GAMES = 10**9
_PARTS = 16
_FEWEST_GAMES_A_PART = 256
_MOST_GAMES_A_PART = 32_768


def play_match(
    agent: AgentSpec, opponent: AgentSpec, rules: GameRules, games: int = 10_000, seed: int = 0
) -> Match:
    """How `agent` does from every seat of each deal, with `opponent` in the other seats.

    `games` is rounded up to whole deals. The match is played in this process.
    """
    deals, seed = deals_for(games, rules), checked_seed(seed)
    parts = Sitting(
        (read_once(agent, rules), read_once(opponent, rules)), rules, deals, seed
    ).parts()
    return functools.reduce(operator.add, (part.play() for part in parts)).match(0, rules)


def deals_for(games: int, rules: GameRules) -> int:
    game_of(rules)
    return -(-whole_number("games", games, 1, MAX_GAMES) // rules.players)


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, low=0)


@dataclasses.dataclass(frozen=True)
class Sitting:
    """Deals to play: the first agent alone against the second, or all of them mixed."""

    agents: tuple[AgentSpec, ...]
    rules: GameRules
    deals: int
    seed: int
    mixed: bool = False
    first_deal: int = 0

    @property
    def games(self) -> int:
        return self.deals * self.rules.players

    def parts(self) -> list["Sitting"]:
        """Jobs for workers. The cuts depend on the number of games alone, so results do too."""
        games = min(max(self.games // _PARTS, _FEWEST_GAMES_A_PART), _MOST_GAMES_A_PART)
        size = -(-games // self.rules.players)
        return [
            dataclasses.replace(self, first_deal=first, deals=min(size, self.deals - first))
            for first in range(0, self.deals, size)
        ]

    def play(self) -> Totals:
        generator = np.random.default_rng([self.seed, self.first_deal])
        lineups = self._lineups(generator)
        # Made anew for each part, so that an agent's own chance cannot depend on the worker.
        agents = [make(each, self.rules, int(generator.integers(2**31))) for each in self.agents]
        played = play_deals(agents, lineups, self.rules, self.seed, self.first_deal)
        return Totals.of(played, lineups, self.first_deal)

    def _lineups(self, generator: np.random.Generator) -> Array:
        places, agents = np.arange(self.rules.players), len(self.agents)
        if not self.mixed:
            return np.tile(np.minimum(places, 1), (self.deals, 1))
        orders = generator.permuted(np.tile(np.arange(agents), (self.deals, 1)), axis=1)
        # The agents take turns to be sure of a place.
        deals = self.first_deal + np.arange(self.deals)
        orders = (orders - orders[:, :1] + deals[:, None]) % agents
        return generator.permuted(orders[:, places % agents], axis=1)
