"""Histories that run on from one game of a series into the next."""

import numpy as np

from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.tables import Tables


class SeriesHistory:
    """The tables' own histories begin anew with each deal, so this keeps what came before."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        shape = (len(tables.states), tables.rules.players, tables.history_length)
        self.earlier = np.zeros((*shape, tables.game.events.width), np.int16)
        """[tables, seats, events, width]: the latest events of each series' finished games."""

    def add_finished(self, rows: Array) -> None:
        """Call this when these tables' games are over, before they are dealt again."""
        for seat in range(self.earlier.shape[1]):
            self.earlier[rows, seat] = self.histories(rows, np.full(len(rows), seat))

    def forget(self, rows: Array) -> None:
        """A new series begins at these tables."""
        self.earlier[rows] = 0

    def histories(self, rows: Array, seats: Array | None = None) -> Array:
        """As `Tables.histories`, with earlier games' events in place of the empty rows."""
        seats = self._tables.states["seat"][rows] if seats is None else seats
        histories = self._tables.histories(rows, seats)
        _fill_empty_rows(histories, self.earlier, rows, seats.astype(np.int64))
        return histories


@kernel
def _fill_empty_rows(histories: Array, earlier: Array, rows: Array, seats: Array) -> None:
    length = histories.shape[1]
    for index in range(len(rows)):
        own, before = histories[index], earlier[rows[index], seats[index]]
        empty = 0
        # The first column is the event's kind, which is 0 in an empty row.
        while empty < length and own[empty, 0] == 0:
            empty += 1
        for place in range(empty):
            for column in range(own.shape[1]):
                own[place, column] = before[length - empty + place, column]
