"""Hands each player the events of its game, for many tables in one compiled call.

With a `Story` for each table, a quick player's move takes over twice as long.
"""

import functools
from collections.abc import Callable

import numpy as np

from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.events import NEW_GAME, NO_EVENTS, PUBLIC, Event, Events
from ..envs.core.history import recorder_for
from ..envs.core.story import event_readers
from ..envs.core.tables import Tables


class EventFeed:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._players = tables, tables.rules.players
        self._listens = np.zeros((len(tables.states), self._players), np.bool_)
        self._heard: dict[int, tuple[list[Event], list[bytes]]] = {}
        """By `row * players + seat`: its events, and the same as rows of a history."""
        self.public_moves = np.zeros(len(tables.states), np.int64)
        """[table], as in a `Story`."""

    def begin(self, row: int, seats: list[int]) -> None:
        """Forget this table's game. These seats are to hear of its next."""
        self._listens[row] = [seat in seats for seat in range(self._players)]
        for seat in seats:
            self._heard[row * self._players + seat] = [], []

    def add(self, rows: Array, seats: Array | int, actions: Array | int) -> None:
        """Call this after the moves, or with `NEW_GAME` or `FORFEITED` for actions."""
        tables, events, players = self._tables, self._tables.game.events, self._players
        news = np.empty((len(rows) * players + 1) * events.most_a_move, events.row_type)
        hearers = np.empty(len(news), np.int64)
        moves = (np.full(len(rows), each, np.int64) for each in (rows, seats, actions))
        tell, readers = _teller(events), event_readers(tables.rules)
        size = tell(tables.states, *moves, self._listens, news, hearers, self.public_moves)
        contents = news[:size].view(f"V{news.itemsize}").tolist()
        for hearer, content in zip(hearers[:size].tolist(), contents, strict=True):
            heard, as_rows = self._heard[hearer]
            heard.append(readers[hearer % players][content])
            as_rows.append(content)

    def events(self, row: int, seat: int) -> tuple[Event, ...]:
        return tuple(self._heard[row * self._players + seat][0])

    def history(self, row: int, seat: int, length: int) -> Array:
        """[length, width] int16: the seat's latest events, behind empty rows."""
        latest = b"".join(self._heard[row * self._players + seat][1][-length:])
        padded = latest.rjust(length * self._tables.game.events.row_type.itemsize, b"\0")
        return np.frombuffer(bytearray(padded), np.int16).reshape(length, -1)


@functools.cache
def _teller(events: Events) -> Callable[..., int]:
    append, all_are_public = recorder_for(events).append, events is NO_EVENTS

    @kernel
    def tell(
        states: Array,
        rows: Array,
        seats: Array,
        actions: Array,
        listens: Array,
        news: Array,
        hearers: Array,
        public_moves: Array,
    ) -> int:
        size = 0
        for index in range(len(rows)):
            row, mover, action = rows[index], seats[index], actions[index]
            state = states[row]
            # The spectator's events are only counted, and then written over.
            is_public = append(state, mover, action, PUBLIC, news[size:], 0) > 0 or all_are_public
            public_moves[row] = 0 if action == NEW_GAME else public_moves[row] + is_public
            for seat in range(state.players):
                if listens[row, seat]:
                    for _ in range(append(state, mover, action, seat, news[size:], 0)):
                        hearers[size] = row * state.players + seat
                        size += 1
        return size

    return tell
