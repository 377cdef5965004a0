"""The events of many tables' games, for the seats that want them, told in one compiled call."""

import functools
from collections.abc import Callable

import numpy as np

from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.events import Event, Events
from ..envs.core.game import GameRules, game_of
from ..envs.core.history import recorder_for
from ..envs.core.state import seat_at
from ..envs.core.tables import Tables


class Stories:
    """Gives what a `Story` for each table would, at a small part of the cost."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._players = tables, tables.rules.players
        self._listens = np.zeros((len(tables.states), self._players), np.bool_)
        self._told: dict[int, list[Event]] = {}

    def begin(self, row: int, seats: list[int]) -> None:
        """Forget this table's game. These seats are to hear of its next."""
        self._listens[row] = [seat in seats for seat in range(self._players)]
        for seat in seats:
            self._told[row * self._players + seat] = []

    def add(self, rows: Array, seats: Array | int, actions: Array | int) -> None:
        """Call this after the moves, or with `NEW_GAME` or `FORFEITED` for actions."""
        events, told = self._tables.game.events, self._told
        news = np.empty(len(rows) * self._players * events.most_a_move, events.row_type)
        hearers = np.empty(len(news), np.int64)
        moves = (np.full(len(rows), each, np.int64) for each in (rows, seats, actions))
        size = _teller(events)(self._tables.states, *moves, self._listens, news, hearers)
        read = map(_reader(self._tables.rules), news[:size].view(f"V{news.itemsize}").tolist())
        for hearer, event in zip(hearers[:size].tolist(), read, strict=True):
            told[hearer].append(event)

    def events(self, row: int, seat: int) -> tuple[Event, ...]:
        return tuple(self._told[row * self._players + seat])


@functools.cache
def _teller(events: Events) -> Callable[..., int]:
    append = recorder_for(events).append

    @kernel
    def tell(
        states: Array,
        rows: Array,
        seats: Array,
        actions: Array,
        listens: Array,
        news: Array,
        hearers: Array,
    ) -> int:
        size = 0
        for index in range(len(rows)):
            state = states[rows[index]]
            for seat in range(state.players):
                if listens[rows[index], seat]:
                    for _ in range(
                        append(state, seats[index], actions[index], seat, news[size:], 0)
                    ):
                        news[size].seat = seat_at(state, seat, news[size].seat)
                        hearers[size] = rows[index] * state.players + seat
                        size += 1
        return size

    return tell


@functools.lru_cache(maxsize=16)
def _reader(rules: GameRules) -> Callable[[bytes], Event]:
    """Events are frozen and often come again, so they are shared."""
    events = game_of(rules).events

    @functools.lru_cache(maxsize=16_384)
    def read(content: bytes) -> Event:
        row = dict(zip(events.layout, memoryview(content).cast("h"), strict=True))
        return events.kinds[row["kind"] - 1].read(row["seat"], row, rules)

    return read
