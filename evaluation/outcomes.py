"""What came of a schedule's games."""

import dataclasses
import functools

import numpy as np

from ..agents.contract import AgentError
from ..agents.schedule import Schedule
from ..common.arrays import Array

GROUPS = 200
"""Series are pooled into this many groups, for the intervals of ratings and behaviour."""


@dataclasses.dataclass(frozen=True)
class Outcomes:
    """The arrays have a row for each game, but for `counts`."""

    schedule: Schedule
    """Cut short, to whole series, if the play was stopped or an agent failed."""
    returns: Array
    winners: Array
    lengths: Array
    counts: Array
    """[block, agent] records of behaviour. Past its end, the blocks wrap round."""
    luck: Array | float = 0.0
    """What to take from the returns, with a mean of zero."""
    own_counts: dict[str, Array] = dataclasses.field(default_factory=dict)
    """[agent] for each name: players' moves, forfeits and own counts."""
    excused: str = ""
    """The first failure that was counted as a forfeit, if there was one."""
    failure: AgentError | None = None

    @functools.cached_property
    def wins(self) -> Array:
        won = self.winners[:, None] >> np.arange(self.returns.shape[1]) & 1
        return np.asarray(won / np.maximum(won.sum(axis=1, keepdims=True), 1))
