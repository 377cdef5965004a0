"""Games as little more than their moves, from which a dataset's rows are made."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...envs.core.game import GameRules


class MoveLog(NamedTuple):
    """One game's moves."""

    actions: Array
    probabilities: Array
    """Of each action, or NaN where that is not known."""
    is_forfeited: bool = False


@dataclasses.dataclass(frozen=True)
class LoggedGames:
    """Games under one set of rules. All else has an item for each game, or for each move."""

    rules: GameRules
    numbers: Array
    states: Array
    """As they were dealt."""
    logs: Sequence[MoveLog]
    text_by_seat: Mapping[str, Sequence[Sequence[str | None]]]
    """Columns such as `agent`, which have one value for each game and seat."""
    numbers_by_move: Mapping[str, Array] = dataclasses.field(default_factory=dict)


def logs_of(
    wanted: Array, games: Array, actions: Array, probabilities: Array, forfeited: Array
) -> list[MoveLog]:
    """A log for each of the `wanted` games, from moves that are sorted by their `games`."""
    starts, ends = games.searchsorted(wanted), games.searchsorted(wanted, "right")
    return [
        MoveLog(actions[start:end], probabilities[start:end], is_forfeited)
        for start, end, is_forfeited in zip(starts, ends, np.isin(wanted, forfeited), strict=True)
    ]
