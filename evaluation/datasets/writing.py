"""Agents' games as Parquet files, one row a decision."""

import collections
import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...agents.registry import AgentSpec
from ...common.documents import new_folder, to_json
from ...common.extras import needs_extra
from ...common.files import users_path, write_atomically
from ...envs.core.game import GameRules, game_of
from ...envs.core.history import checked_length
from ..arena import play_compiled
from ..entrants import entrants_of
from ..games import Moves
from ..matches import Sitting, checked_seed, games_bar, whole_series
from ..stepwise import Stepwise

MANIFEST = "_dataset.json"
"""Parquet's readers pass over names that begin with `_` or `.`."""
_GAMES_A_FILE = 4096


@dataclasses.dataclass(frozen=True)
class Dataset:
    """What was written. It can stand for its folder: `pandas.read_parquet(dataset)`."""

    folder: Path
    games: int
    decisions: int
    counts: dict[str, dict[str, int]]
    """For each player: its moves, its forfeits and what it counted itself."""

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


def write_dataset(
    agents: AgentSpec | Iterable[AgentSpec],
    rules: GameRules,
    out: str | os.PathLike[str],
    games: int = 10_000,
    seed: int = 0,
    *,
    history: int | None = None,
    series: int = 1,
    progress: bool | None = None,
) -> Dataset:
    """Play `games` games, each on a deal of its own, and write them to the new folder `out`.

    One agent plays itself, and several take random seats. `history` adds that many events to
    each row. After an error or an interruption, the folder holds whole files of whole games.
    """
    with needs_extra("datasets", "writing a dataset"):
        from .decisions import decisions, write_parquet

    game, history, seed = game_of(rules), checked_length(rules, history), checked_seed(seed)
    games, listed = whole_series(games, series), isinstance(agents, list | tuple)
    specs, names = entrants_of(agents if listed else [agents], rules, seed, fewest=1)  # type: ignore[arg-type, list-item]
    about = {
        "game": game.name,
        "game_version": game.version,
        "rules": dataclasses.asdict(rules),
        "agents": names,
        "seed": seed,
        "series": int(series),
        "history": history,
        "layout": {name: [span.start, span.stop] for name, span in game.layout.items()},
        "event_layout": dict(game.events.layout),
    }
    description = to_json("dataset", about, indent=None)
    new_folder(folder := users_path(out))
    size, rows = whole_series(_GAMES_A_FILE, series), 0
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)

    def describe(done: int) -> None:
        state = {"complete": done == games, "games": done, "decisions": rows, "counts": counts}
        write_atomically(folder / MANIFEST, to_json("dataset", about | state), durable=False)

    describe(0)
    with games_bar(games, progress) as on_games:
        for first in range(0, games, size):
            part = Sitting(
                tuple(specs), rules, min(size, games - first), seed, True, first, int(series)
            )
            seated = dataclasses.replace(part.seated(), is_rotated=False)
            for agent, name in zip(seated.agents, names, strict=True):
                agent.name = name
            log: list[Moves] = []
            if seated.are_plain:
                played, failure = play_compiled(seated, log.append), None
                on_games(part.deals)
            else:
                stepwise = Stepwise(seated, on_moves=log.append, on_games=on_games)
                (seated, played), failure = stepwise.play(), stepwise.failure
            if done := len(seated.lineups):
                path = folder / f"part-{first // size:06}.parquet"
                write_parquet(path, decisions(seated, played, log, history), description)
                rows += int(played.lengths.sum())
                for index in np.flatnonzero(played.own_counts.get("moves", ())):
                    own = {name: int(each[index]) for name, each in played.own_counts.items()}
                    counts[names[index]].update(own)
                describe(first + done)
            if failure:
                raise failure
    return Dataset(folder, games, rows, {name: dict(own) for name, own in counts.items()})
