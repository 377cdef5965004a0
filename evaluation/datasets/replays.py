"""A dataset from a folder of replays, whoever played them."""

import collections
import dataclasses
import hashlib
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.files import users_path
from ...common.jobs.stopping import held_signals
from ...common.progress import progress_bar
from ...envs.core.board import Board, Deal
from ...envs.core.game import GameRules, game_named, game_of
from ...envs.core.history import checked_length
from ...envs.core.replay import FORMAT, MAX_BYTES, VISITOR, Replay
from .folder import GAMES_A_FILE, Contents, Dataset, DatasetFolder
from .logs import LoggedGames, MoveLog


class _Found(NamedTuple):
    """A replay without its transcript and its moves' names, which would take far more memory."""

    file: str
    rules: GameRules
    deal: Deal
    players: tuple[str, ...]
    visitor: str | None
    log: MoveLog
    seconds: Array


def dataset_from_replays(
    replays: str | os.PathLike[str],
    game: str,
    out: str | os.PathLike[str],
    *,
    rules: Mapping[str, Any] | None = None,
    history: int | None = None,
    resume: bool = False,
    progress: bool | None = None,
) -> Dataset:
    """Write every replay of `game` in and below the folder `replays` to the new folder `out`.

    `rules` keeps to the games with these options, such as `{"players": 2}`. Other files are
    passed over, and counted in the result's `skipped`. A damaged replay is an error.
    """
    chosen = game_named(game)
    example = chosen.rules_type.from_mapping(rules or {})
    wanted = {name: getattr(example, name) for name in rules or {}}
    history = checked_length(example, history)
    DatasetFolder(out, chosen).require_free(resume)
    found, skipped = _read_folder(users_path(replays), chosen.name, wanted, progress)
    all_rules = list(dict.fromkeys(each.rules for each in found))
    # Games under the same rules are played through together.
    found.sort(key=lambda each: all_rules.index(each.rules))
    folder = DatasetFolder(
        out,
        chosen,
        rules=dataclasses.asdict(all_rules[0]) if len(all_rules) == 1 else None,
        agents=sorted({name for each in found for name in each.players}),
        history=history,
        planned_games=len(found),
        replays=_digest(found),
    )
    with (
        held_signals(pass_on_sigterm=True) as signals,
        folder.opened(resume),
        progress_bar("Writing", progress) as report,
    ):
        for block, first in enumerate(range(0, len(found), GAMES_A_FILE)):
            if signals:
                raise KeyboardInterrupt
            numbers = range(first, min(first + GAMES_A_FILE, len(found)))
            if not folder.contents(block).games:
                runs = itertools.groupby(numbers, lambda number: found[number].rules)
                logged = (_logged(found, list(run)) for _, run in runs)
                folder.write(block, Contents(numbers, {}), logged)
            report(numbers.stop / len(found), f"{numbers.stop:,} of {len(found):,} games")
    return dataclasses.replace(folder.dataset(), skipped=skipped)


def _read_folder(
    folder: Path, game: str, wanted: Mapping[str, Any], progress: bool | None
) -> tuple[list[_Found], dict[str, int]]:
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder of replays")
    files, found, skipped = _json_files(folder), [], collections.Counter[str]()
    with progress_bar("Reading", progress) as report:
        for done, file in enumerate(files, 1):
            replay = Replay.load(folder / file) if _is_replay(folder / file) else None
            if replay is None:
                skipped["not a replay"] += 1
            elif replay.rules.game != game:
                skipped["of another game"] += 1
            elif any(getattr(replay.rules, name) != value for name, value in wanted.items()):
                skipped["under other rules"] += 1
            elif len((each := _compact(file, replay)).log.actions):
                found.append(each)
            else:
                skipped["without a move"] += 1
            report(done / len(files), f"{done:,} of {len(files):,} files")
    if not found:
        seen = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
        raise ValueError(f"{folder} has no replay of {game} to use (JSON files: {seen})")
    return found, dict(skipped)


def _json_files(folder: Path) -> list[Path]:
    """From `folder`, with 2.json before 10.json. Hidden folders hold copies, such as Jupyter's."""
    files = (path.relative_to(folder) for path in folder.rglob("*.[jJ][sS][oO][nN]"))
    return sorted(
        (
            file
            for file in files
            if (folder / file).is_file() and not any(part[0] == "." for part in file.parts)
        ),
        key=lambda file: (re.sub(r"\d+", lambda run: run[0].zfill(20), file.as_posix()), file),
    )


def _is_replay(path: Path) -> bool:
    """By its text, so that a replay which is cut short is reported and not passed over."""
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(MAX_BYTES)


def _compact(file: Path, replay: Replay) -> _Found:
    names = game_of(replay.rules).action_names(replay.rules)
    moves = [move for move in replay.moves if move.name in names]
    chances = [move.probabilities[move.name] if move.probabilities else np.nan for move in moves]
    log = MoveLog(
        np.array([names.index(move.name) for move in moves], np.int16),
        np.array(chances, np.float32),
        is_forfeited=len(moves) < len(replay.moves),
    )
    times = replay.times[: len(moves)] or [np.nan] * len(moves)
    seconds = np.diff(times, prepend=0).astype(np.float32)
    return _Found(
        file.as_posix(), replay.rules, replay.deal, replay.players, replay.visitor, log, seconds
    )


def _digest(found: Sequence[_Found]) -> str:
    """Changes if a replay is added, taken away or played on."""
    digest = hashlib.sha256()
    for *about, log, seconds in found:
        digest.update(repr([*about, log.is_forfeited]).encode())
        digest.update(log.actions.tobytes() + log.probabilities.tobytes() + seconds.tobytes())
    return digest.hexdigest()[:16]


def _logged(found: Sequence[_Found], numbers: list[int]) -> LoggedGames:
    games = [found[number] for number in numbers]
    rules, board = games[0].rules, Board(games[0].rules, games[0].deal)
    states = board.game.blank_states(rules, len(games))
    for index, each in enumerate(games):
        board.start(each.deal)
        states[index] = board.state
    texts: dict[str, Sequence[Sequence[str | None]]] = {
        "agent": [each.players for each in games],
        "visitor": [
            [each.visitor if name == VISITOR else None for name in each.players] for each in games
        ],
        "rules": [[json.dumps(dataclasses.asdict(rules))] * rules.players] * len(games),
        # The file shows every card, so even its name is kept from a model.
        "true_replay": [[each.file] * rules.players for each in games],
    }
    seconds = np.concatenate([each.seconds for each in games])
    logs = [each.log for each in games]
    return LoggedGames(rules, np.array(numbers), states, logs, texts, {"seconds": seconds})
