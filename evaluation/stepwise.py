"""Plays games one move at a time, as players, readers of the history and records need."""

import dataclasses
import functools
import numbers
import queue
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..agents.contract import AgentError, Forfeit, ServiceError, sampled
from ..agents.seating import NOBODY, Seating, longest_history
from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.chance import key_from_seed, uniform
from ..envs.core.loops import seed_tables
from ..envs.core.tables import Tables
from .behaviour import counter_for
from .games import Games, Moves, Played, sampling_key

GIVES_UP = -1
TABLES = 512
_FAILED = GIVES_UP - 1


@dataclasses.dataclass
class Stepwise:
    """Gives what `play_compiled` would, where both can be used.

    If a player fails, no more series begin. `play` then gives the series before the first
    unfinished one, and leaves the error in `failure`.
    """

    games: Games
    forfeit: bool = False
    files: Any = None
    luck: Any = None
    on_moves: Callable[[Moves], None] | None = None
    on_games: Callable[[int], None] | None = None
    """Told how many more games have ended."""

    def __post_init__(self) -> None:
        games, agents = self.games, self.games.agents
        self._all_series = len(games.owners) // games.series
        self._is_player = np.array([agent.is_player for agent in agents])
        self._at_once = [agent.policy.concurrency if agent.is_player else 1 for agent in agents]
        # Whatever is in play when a run is stopped is lost, so slow players get few tables.
        is_slow = self.files or max(self._at_once) > 1
        size = min(self._all_series, max(self._at_once) if is_slow else TABLES)
        history = longest_history([*agents, *([self.luck.baseline] if self.luck else [])])
        self._tables = Tables(games.rules, size, games.seed, history=history)
        self._seating = Seating(self._tables, agents, games.seed, games.series)
        self._playing = playing = np.zeros(size, np.int64)
        self._seating.name_game = lambda row: f"game {games.first_game + playing[row]}"
        self._keys = np.zeros(size, np.uint64)
        self._key = key_from_seed(games.seed)
        self._begun = 0
        count, self._room = counter_for(self._tables.game)
        self._count_moves = _counting_loop(count)
        self._ended = np.zeros(len(games.owners), np.bool_)
        self._played = Played.blank(games, len(games.lineups) // games.series)
        self._luck = np.zeros(games.owners.shape)
        self._own: dict[str, Array] = {}
        self._answers: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._awaited = 0
        self._limits = [threading.Semaphore(each) for each in self._at_once]
        self._failures: dict[int, AgentError] = {}

    @property
    def failure(self) -> AgentError | None:
        """That of the earliest game."""
        return self._failures[min(self._failures)] if self._failures else None

    def play(self) -> tuple[Games, Played]:
        try:
            rows = self._begin_series(self._tables.all_rows)
            while len(rows) or self._awaited:
                rows = self._move(*self._decide(rows))
        except AgentError as error:
            self._failures[len(self._ended)] = error
        games, rotations = self.games, self.games.rotations
        whole = int(np.append(self._ended, False).argmin()) // (games.series * rotations)
        kept, played = slice(whole * games.series * rotations), self._played
        return dataclasses.replace(games, lineups=games.lineups[: whole * games.series]), Played(
            played.returns[kept],
            played.winners[kept],
            played.lengths[kept],
            played.counts[:whole],
            self._luck[kept],
            {name: rows[:whole].sum(axis=0) for name, rows in self._own.items()},
        )

    def _begin_series(self, rows: Array) -> Array:
        """Those of the rows for which a series is left."""
        rows = rows[: 0 if self._failures else self._all_series - self._begun]
        rotations = self.games.rotations
        blocks, turned = np.divmod(self._begun + np.arange(len(rows)), rotations)
        self._begun += len(rows)
        self._playing[rows] = first = blocks * self.games.series * rotations + turned
        self._seating.owners[rows] = self.games.owners[first]
        for row in rows.tolist() if self.files else ():
            if self.files and self.files.begin_series(row, int(self._playing[row])):
                self._seating.owners[row] = NOBODY
        return self._deal(rows)

    def _deal(self, rows: Array) -> Array:
        deals, turned = np.divmod(self.games.first_game + self._playing[rows], self.games.rotations)
        _seed_rows(self._tables.states, rows, self._key, deals)
        self._seating.start(rows)
        _find_keys(self._tables.states, rows, turned, self._keys)
        return rows

    def _decide(self, rows: Array) -> tuple[Array, Array, Array]:
        """The tables whose moves are now known, the moves, and the chances of all moves."""
        games, states = self._playing[rows], self._tables.states
        owners = self.games.owners[games, states["seat"][rows]]
        weights = states["legal"][rows].astype(np.float32)
        has_choice, is_player = weights.sum(axis=1) > 1, self._is_player[owners]
        for owner in np.flatnonzero(np.bincount(owners[has_choice & ~is_player])).tolist():
            own = has_choice & (owners == owner)
            weights[own] = self._seating.probabilities(self.games.agents[owner], rows[own])
        uniforms = np.empty(len(rows))
        _draw(self._keys[rows], self._played.lengths[games], uniforms)
        actions = sampled(weights, uniforms)
        if self.files:
            is_player &= ~self.files.recall(rows, games, self._played.lengths[games], actions)
        answers = self._ask(rows[is_player], owners[is_player], must_wait=is_player.all())
        if not (answers or is_player.any()):
            return rows, actions, weights
        asked, chosen = np.array(answers, np.int64).reshape(-1, 2).T
        return (
            np.concatenate([rows[~is_player], asked]),
            np.concatenate([actions[~is_player], chosen]),
            np.concatenate([weights[~is_player], np.zeros((len(asked), weights.shape[1]), "f4")]),
        )

    def _ask(self, rows: Array, owners: Array, must_wait: bool) -> list[tuple[int, int]]:
        """Put these players their questions, and give the (row, action) of all who have replied."""
        replies: list[tuple[int, Any]] = []
        questions = self._seating.questions(rows) if len(rows) else []
        for row, owner, ask in zip(rows.tolist(), owners.tolist(), questions, strict=True):
            if self._at_once[owner] > 1:
                self._awaited += 1
                # Daemons, so that Ctrl-C does not wait for a server.
                threading.Thread(target=self._relay, args=(row, owner, ask), daemon=True).start()
                continue
            try:
                replies.append((row, ask()))
            except AgentError as error:
                replies.append((row, error))
        while self._awaited and ((must_wait and not replies) or not self._answers.empty()):
            replies.append(self._answers.get())
            self._awaited -= 1
        return [
            (row, reply if type(reply) is int else self._excuse(row, reply))
            for row, reply in replies
        ]

    def _relay(self, row: int, owner: int, ask: Callable[[], int]) -> None:
        with self._limits[owner]:
            try:
                self._answers.put((row, ask()))
            except BaseException as error:
                self._answers.put((row, error))

    def _excuse(self, row: int, error: BaseException) -> int:
        if not isinstance(error, AgentError):
            raise error
        if isinstance(error, Forfeit) or (self.forfeit and not isinstance(error, ServiceError)):
            if self.files:
                self.files.note_fault(row, str(error))
            return GIVES_UP
        self._failures[int(self._playing[row])] = error
        return _FAILED

    def _move(self, rows: Array, actions: Array, weights: Array) -> Array:
        """Play these moves, and give the tables that then have a move to make."""
        if self._failures:
            alive = actions != _FAILED
            rows, actions, weights = rows[alive], actions[alive], weights[alive]
        games, states, played = self._playing[rows], self._tables.states, self._played
        seats = states["seat"][rows].astype(np.int64)
        owners = self.games.owners[games, seats]
        is_player, plays = self._is_player[owners], actions >= 0
        if is_player.any():
            self._count("moves", games[is_player], owners[is_player], 1)
            self._count("forfeits", games[is_player], owners[is_player], ~plays[is_player])
        if self.files:
            self.files.note_moves(self._seating, rows, seats, actions)
        for row in rows[~plays].tolist():
            self._seating.forfeit(row)
        self._apply(rows[plays], seats[plays], actions[plays], weights[plays], is_player[plays])
        played.returns[games] += states["rewards"][rows, : played.returns.shape[1]]
        is_over = states["terminated"][rows] | states["truncated"][rows]
        return np.append(rows[~is_over], self._end(rows[is_over])) if is_over.any() else rows

    def _apply(
        self, rows: Array, seats: Array, actions: Array, weights: Array, is_player: Array
    ) -> None:
        games = self._playing[rows]
        if self.on_moves:
            chances = np.where(is_player, np.nan, weights[np.arange(len(rows)), actions])
            self.on_moves(Moves(games, self._played.lengths[games], actions, chances))
        if self.luck:
            # What else a player might have done is not known, so its choice is not luck.
            weights[is_player] = np.eye(weights.shape[1])[actions[is_player]]
            self._luck[games] -= self.luck.expected(self._tables, rows, weights)
        self._seating.play(rows, actions)
        move = (self._tables.states, rows, seats, actions, self.games.owners[games])
        self._count_moves(*move, self._block_of(games), self._played.counts, self._room)
        self._played.lengths[games] += 1
        if self.luck:
            self._luck[games] += self.luck.worth(self._tables, rows)

    def _end(self, rows: Array) -> Array:
        """Note these games' ends, and give those of the tables that were dealt another."""
        games, rotations = self._playing[rows], self.games.rotations
        self._played.winners[games] = self._tables.states["winners"][rows]
        goes_on = (games // rotations + 1) % self.games.series != 0
        for index in range(len(rows)) if self._is_player.any() else ():
            if self.files or not goes_on[index]:
                self._close(int(rows[index]), int(games[index]), not goes_on[index])
        self._ended[games] = True
        if self.on_games:
            self.on_games(len(rows))
        self._playing[rows[goes_on]] += rotations
        return np.append(self._deal(rows[goes_on]), self._begin_series(rows[~goes_on]))

    def _close(self, row: int, game: int, is_last: bool) -> None:
        """Save a game if games are kept, and at a series' end add up what its players counted."""
        counts = {
            seat: _counts_of(player)
            for seat in range(self.games.rules.players)
            if hasattr(player := self._seating.player(row, seat), "counts")
        }
        if self.files:
            counts = self.files.end_game(row, game, counts)
        for seat, own in counts.items() if is_last else ():
            for name in sorted(own.keys() - {"moves", "forfeits"}):
                self._count(name, game, self.games.owners[game, seat], own[name])

    def _count(self, name: str, games: Any, owners: Any, amounts: Any) -> None:
        if name not in self._own:
            self._own[name] = np.zeros(self._played.counts.shape, np.int64)
        np.add.at(self._own[name], (self._block_of(games), owners), np.int64(amounts))

    def _block_of(self, games: Any) -> Any:
        return games // (self.games.rotations * self.games.series)


def _counts_of(player: Any) -> dict[str, int]:
    """A player may use the attribute for something else, which is then left alone."""
    counts = player.counts if isinstance(player.counts, Mapping) else {}
    return {
        name: int(count)
        for name, count in counts.items()
        if isinstance(name, str) and isinstance(count, numbers.Integral)
    }


@kernel
def _seed_rows(states: Array, rows: Array, key: np.uint64, deals: Array) -> None:
    for index in range(len(rows)):
        seed_tables(states[rows[index] : rows[index] + 1], key, deals[index])


@kernel
def _find_keys(states: Array, rows: Array, rotations: Array, keys: Array) -> None:
    for index in range(len(rows)):
        keys[rows[index]] = sampling_key(states[rows[index]], rotations[index])


@kernel
def _draw(keys: Array, steps: Array, uniforms: Array) -> None:
    for index in range(len(keys)):
        uniforms[index] = uniform(keys[index], steps[index])


@functools.cache
def _counting_loop(count: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def count_moves(
        states: Array,
        rows: Array,
        seats: Array,
        actions: Array,
        owners: Array,
        blocks: Array,
        counts: Array,
        room: Array,
    ) -> None:
        for at in range(len(rows)):
            count(states[rows[at]], seats[at], actions[at], owners[at], counts[blocks[at]], room)

    return count_moves
