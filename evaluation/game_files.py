"""A replay and a transcript for each game, from which a stopped tournament is played again."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.seating import Seating
from ..common.arrays import Array
from ..envs.core.board import Deal
from ..envs.core.game import game_of
from ..envs.core.replay import FORFEIT, Move, Replay, transcript_path
from .games import Games

GIVES_UP = -1
"""In place of an action: a forfeit."""
Counts = dict[int, dict[str, int]]
"""What the player in each seat has counted."""


@dataclasses.dataclass
class _Series:
    saved: dict[int, Replay]
    """All of its games, or none."""
    actions: list[int] = dataclasses.field(default_factory=list)
    entries: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    taken: dict[int, int] = dataclasses.field(default_factory=dict)
    """How much of each seat's transcript has been read."""
    fault: str = ""


class GameFiles:
    """A player's memory is not saved, so a series is recalled whole or not at all."""

    def __init__(self, folder: Path, games: Games) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._games = folder, games
        # GIVES_UP indexes the last of these.
        self._names = (*game_of(games.rules).action_names(games.rules), FORFEIT)
        self._series: dict[int, _Series] = {}

    def begin_series(self, row: int, first: int) -> bool:
        """Whether the series that begins with this game has been played before."""
        players = self._games.rules.players
        games = range(first, first + self._games.series * players, players)
        is_saved = all(self._path(game).exists() for game in games)
        self._series[row] = _Series({game: self._load(game) for game in games if is_saved})
        return is_saved

    def recall(self, rows: Array, games: Array, steps: Array, actions: Array) -> Array:
        """Write the saved moves into `actions`, and say which those are."""
        recalled = np.zeros(len(rows), np.bool_)
        for index, row in enumerate(rows.tolist()):
            if replay := self._series[row].saved.get(int(games[index])):
                if steps[index] >= len(replay.moves):
                    raise ValueError(f"{self._path(games[index])} holds an unfinished game")
                action = self._names.index(replay.moves[steps[index]].name)
                actions[index] = GIVES_UP if action == len(self._names) - 1 else action
                recalled[index] = True
        return recalled

    def note_fault(self, row: int, fault: str) -> None:
        self._series[row].fault = fault

    def note_moves(self, seating: Seating, rows: Array, seats: Array, actions: Array) -> None:
        for row, seat, action in zip(rows.tolist(), seats.tolist(), actions.tolist(), strict=True):
            series = self._series[row]
            place = {"move": len(series.actions), "seat": seat}
            series.actions.append(action)
            written = getattr(seating.player(row, seat), "transcript", None)
            for entry in written[series.taken.get(seat, 0) :] if isinstance(written, list) else ():
                series.entries.append(
                    (entry if isinstance(entry, dict) else {"note": entry}) | place
                )
                series.taken[seat] = series.taken.get(seat, 0) + 1
            if action == GIVES_UP:
                series.entries.append({"fault": series.fault, **place})

    def end_game(self, row: int, game: int, counts: Counts) -> Counts:
        """Save a game that was played, or give the `counts` of one that was recalled."""
        series = self._series[row]
        actions, entries, series.actions, series.entries = series.actions, series.entries, [], []
        if replay := series.saved.get(game):
            tallies = (entry for entry in replay.transcript if "series_counts" in entry)
            return {entry["seat"]: entry["series_counts"] for entry in tallies}
        last = len(actions) - 1
        entries += [{"move": last, "seat": at, "series_counts": own} for at, own in counts.items()]
        moves = tuple(Move(self._names[action]) for action in actions)
        for stale in (path := self._path(game), transcript_path(path)):
            stale.unlink(missing_ok=True)
        dataclasses.replace(self._opening(game), moves=moves, transcript=tuple(entries)).save(path)
        return counts

    def _path(self, game: int) -> Path:
        return self._folder / f"{self._games.first_game + game}.json"

    def _opening(self, game: int) -> Replay:
        games = self._games
        deal = Deal(seed=games.seed, table=games.first_deal + game // games.rules.players)
        names = tuple(games.agents[owner].name for owner in games.owners[game])
        return Replay(games.rules, deal, names, ())

    def _load(self, game: int) -> Replay:
        replay = Replay.load(path := self._path(game))
        if dataclasses.replace(replay, moves=(), transcript=()) != self._opening(game):
            raise ValueError(f"{path} is not the game that this tournament played; move it away")
        return replay
