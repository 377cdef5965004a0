"""A fixed list of games: their deals, who sits where, and their random numbers."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.chance import branch
from ..envs.core.game import GameRules
from ..envs.core.state import CALLER_STREAM, stream
from .contract import Agent


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Each of the `deals` has a line-up: a row of indices into `agents`, one for each seat.

    Deal `n` is the first game of table `n` in a batch with this seed. It is played once or, with
    `rotations`, once for each `r` there, with the line-up moved `r` seats to the left. Games are
    indexed by deal and then by rotation. A series is one rotation of `series` deals in a row,
    which must share their line-up.
    """

    agents: Sequence[Agent]
    rules: GameRules
    seed: int
    deals: Array
    lineups: Array
    series: int = 1
    rotations: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.deals) * self.games_a_deal

    @property
    def games_a_deal(self) -> int:
        return len(self.rotations or (0,))

    @property
    def games_a_block(self) -> int:
        """A block is all the rotations of a series. Blocks are independent of each other."""
        return self.series * self.games_a_deal

    @functools.cached_property
    def deal_of(self) -> Array:
        """[game]"""
        return np.repeat(self.deals, self.games_a_deal).astype(np.int64)

    @functools.cached_property
    def rotation_of(self) -> Array:
        """[game]"""
        return np.tile(np.array(self.rotations or (0,), np.int64), len(self.deals))

    @functools.cached_property
    def owners(self) -> Array:
        """[game, seat]: the index of the agent that sits there."""
        players = self.rules.players
        places = (np.arange(players) - np.array(self.rotations or (0,))[:, None]) % players
        return np.ascontiguousarray(self.lineups[:, places], np.int64).reshape(-1, players)

    def number(self, game: int) -> int:
        """What errors and files call the game with this index, however the job was cut up."""
        seatings = 1 if self.rotations is None else self.rules.players
        return int(self.deal_of[game] * seatings + self.rotation_of[game])

    def cut(self, first: int, last: int | None = None) -> Self:
        """The deals from index `first` up to `last`."""
        some = slice(first, last)
        return dataclasses.replace(self, deals=self.deals[some], lineups=self.lineups[some])


@kernel
def sampling_key(state: Record, rotation: int) -> np.uint64:
    """Every game has a stream of its own, so that it does not depend on the games beside it."""
    return branch(stream(state, CALLER_STREAM), rotation)
