"""A fixed list of games to play, and what came of them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..agents.contract import Agent
from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.chance import branch
from ..envs.core.game import GameRules
from ..envs.core.state import CALLER_STREAM, stream
from .behaviour import BEHAVIOUR

GROUPS = 200
"""Series are pooled into this many groups, for the intervals of ratings and behaviour."""


@dataclasses.dataclass(frozen=True)
class Games:
    """Each deal, once for every rotation of its line-up, which is a row of indices into `agents`.

    Deal `n` is the first game of table `n` in a batch with this seed, and game number
    `n * players + r` is that deal with the line-up moved `r` seats to the left. A series is
    one rotation of `series` deals in a row, which share their line-up.
    """

    agents: Sequence[Agent]
    lineups: Array
    rules: GameRules
    seed: int
    first_deal: int = 0
    series: int = 1
    is_rotated: bool = True
    """If not, each deal is played only once. Such games have no `Totals`."""

    @property
    def rotations(self) -> int:
        return self.rules.players if self.is_rotated else 1

    @functools.cached_property
    def owners(self) -> Array:
        """[game, seat]"""
        turns = np.arange(self.rules.players)
        owners = self.lineups[:, (turns - turns[: self.rotations, None]) % len(turns)]
        return np.ascontiguousarray(owners, np.int64).reshape(-1, len(turns))

    @property
    def are_plain(self) -> bool:
        """Whether all the agents are policies that read no history."""
        return not any(agent.is_player or agent.history for agent in self.agents)

    @property
    def first_game(self) -> int:
        return self.first_deal * self.rotations

    @property
    def first_series(self) -> int:
        return self.first_deal // self.series

    def by_place(self, outcome: Array) -> Array:
        """From [game, seat] to each series' means: [series, rotation, place in the line-up]."""
        turns = np.arange(players := self.rules.players)
        means = outcome.reshape(-1, self.series, players, players).mean(axis=1)
        return np.asarray(means[:, turns[:, None], (turns + turns[:, None]) % players])


class Moves(NamedTuple):
    """Some moves of many games."""

    games: Array
    steps: Array
    actions: Array
    probabilities: Array
    """Of the actions; NaN for a player's."""


@dataclasses.dataclass(frozen=True)
class Played:
    """The arrays have a row for each game, but for `counts`."""

    returns: Array
    winners: Array
    lengths: Array
    counts: Array
    """[series, agent] records of behaviour. Past its end, the series wrap round."""
    luck: Array | float = 0.0
    """What to take from the returns, with a mean of zero."""
    own_counts: dict[str, Array] = dataclasses.field(default_factory=dict)

    @classmethod
    def blank(cls, games: Games, count_rows: int) -> Self:
        winners, lengths = np.zeros((2, len(games.owners)), np.int64)
        counts = np.zeros((count_rows, len(games.agents)), BEHAVIOUR[games.rules.game].count_type)
        return cls(np.zeros(games.owners.shape), winners, lengths, counts)

    @functools.cached_property
    def wins(self) -> Array:
        won = self.winners[:, None] >> np.arange(self.returns.shape[1]) & 1
        return np.asarray(won / np.maximum(won.sum(axis=1, keepdims=True), 1))


@kernel
def sampling_key(state: Record, rotation: int) -> np.uint64:
    """Every game has a stream of its own, so that it does not depend on the games beside it."""
    return branch(stream(state, CALLER_STREAM), rotation)
