"""Each player's moves and forfeits, and what it has counted itself."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..agents.loop import GameLoop, Moves, Watcher
from ..common.arrays import Array
from ..common.documents import printable
from ..envs.core.events import FORFEITED

SeatCounts = dict[int, dict[str, int]]


def counts_at(loop: GameLoop, row: int) -> SeatCounts:
    """The `counts` of this table's players. One that uses the name otherwise is left alone."""
    found = {}
    for seat in range(loop.schedule.rules.players):
        if isinstance(counts := getattr(loop.seating.player(row, seat), "counts", None), Mapping):
            found[seat] = {
                printable(name): int(count)
                for name, count in counts.items()
                if isinstance(name, str) and isinstance(count, numbers.Integral)
            }
    return found


class PlayerCounts(Watcher):
    def __init__(self, read: Callable[[GameLoop, int], SeatCounts] = counts_at) -> None:
        self._read = read
        self.by_block: dict[str, Array] = {}
        """[block, agent] for each name."""

    def before(self, loop: GameLoop, moves: Moves) -> None:
        owners = loop.schedule.owners[moves.games, moves.seats]
        if (own := loop.is_player[owners]).any():
            games, owners = moves.games[own], owners[own]
            self._add(loop, "moves", games, owners, 1)
            self._add(loop, "forfeits", games, owners, moves.actions[own] == FORFEITED)

    def ended(self, loop: GameLoop, rows: Array) -> None:
        for row in rows[loop.ends_series(loop.playing[rows])].tolist():
            game = loop.playing[row]
            for seat, own in self._read(loop, row).items():
                for name in sorted(own.keys() - {"moves", "forfeits"}):
                    self._add(loop, name, game, loop.schedule.owners[game, seat], own[name])

    def _add(self, loop: GameLoop, name: str, games: Any, owners: Any, amounts: Any) -> None:
        schedule = loop.schedule
        if name not in self.by_block:
            shape = len(schedule) // schedule.games_a_block, len(schedule.agents)
            self.by_block[name] = np.zeros(shape, np.int64)
        np.add.at(self.by_block[name], (games // schedule.games_a_block, owners), np.int64(amounts))
