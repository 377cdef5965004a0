"""A dataset's decisions as arrays, a few thousand at a time."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.options import suggestion
from ...envs.core.game import GameRules, game_named
from .folder import describe_dataset, files_of, parquet

_ROWS_A_BATCH = 8192


class Rows(NamedTuple):
    games: Array
    observations: Array
    masks: Array
    histories: Array
    actions: Array
    returns: Array
    """NaN in an unfinished game."""


class Selection:
    """The rows of a dataset's first games, up to `max_rows`: all, or one agent's or visitor's."""

    def __init__(
        self, folder: str | os.PathLike[str], agent: str | None, visitor: str | None, max_rows: int
    ) -> None:
        about = describe_dataset(folder)
        self.game, self.history = game_named(about["game"]), about["history"]
        if about["game_version"] != self.game.version:
            raise ValueError(f"{folder} is of another version of {self.game.name}")
        self._files = files_of(folder)
        columns = parquet().read_schema(self._files[0]).names
        if visitor is not None and "visitor" not in columns:
            raise ValueError(f"{folder} was not made from replays, so it has no visitors")
        given = {"agent": agent, "visitor": visitor}
        self._wanted = {column: value for column, value in given.items() if value is not None}
        self._others: set[str] = set()
        rules = {} if "rules" in columns else {json.dumps(about["rules"]): None}
        games, rows = [], 0
        for batch in self._batches(["game", *{"rules"}.intersection(columns)]):
            games.append(batch["game"].to_numpy())
            if "rules" in columns:
                rules |= dict.fromkeys(batch["rules"].unique().to_pylist())
            if (rows := rows + len(batch)) > max_rows:
                break
        if not rows:
            whose = " and ".join(f"the {key} {value!r}" for key, value in self._wanted.items())
            hint = suggestion(visitor or agent, sorted(self._others)) if self._others else ""
            raise ValueError(f"{folder} has no rows of {whose or 'any game'}; {hint}".rstrip("; "))
        numbers = np.concatenate(games)
        self.games = np.unique(numbers[numbers < numbers[max_rows]] if rows > max_rows else numbers)
        """Their numbers. Each is taken whole."""
        self.is_cut = rows > max_rows
        self.rules: list[GameRules] = [
            self.game.rules_type.from_mapping(json.loads(text)) for text in rules
        ]

    def rows(self, games: Array, history: int) -> Iterator[Rows]:
        """Those of some of `self.games`, with the latest `history` events."""
        columns = ["game", "observation", "action_mask", "action", "return"]
        for whole in self._batches([*columns, "history"] if history else columns):
            numbers = whole["game"].to_numpy()
            if numbers[0] > games.max():
                return
            if size := len(batch := whole.filter(np.isin(numbers, games))):
                events = _flat(batch["history"]) if history else np.empty(0, np.int16)
                shape = (size, self.history if history else 0, self.game.events.width)
                yield Rows(
                    batch["game"].to_numpy(),
                    _flat(batch["observation"]).reshape(size, -1),
                    _flat(batch["action_mask"]).reshape(size, -1),
                    events.reshape(shape)[:, -history:],
                    batch["action"].to_numpy(),
                    batch["return"].to_numpy(zero_copy_only=False),
                )

    def _batches(self, columns: Sequence[str]) -> Iterator[Any]:
        """Arrow batches of the wanted rows, none of them empty."""
        for path in self._files:
            with parquet().ParquetFile(path) as file:
                read = [*columns, *self._wanted]
                for batch in file.iter_batches(_ROWS_A_BATCH, columns=read, use_threads=False):
                    for column, value in self._wanted.items():
                        texts = _texts(batch[column])
                        self._others.update(text for text in texts if text is not None)
                        batch = batch.filter(np.array([text == value for text in texts], bool))
                    if len(batch):
                        yield batch


def _texts(column: Any) -> list[str | None]:
    return list(column.dictionary_decode().to_numpy(zero_copy_only=False))


def _flat(lists: Any) -> Array:
    return np.array(lists.flatten())
