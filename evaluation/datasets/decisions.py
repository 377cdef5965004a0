"""Games as Arrow tables and Parquet files, one row a decision.

The games are played first, keeping only their moves. Playing those again then writes the rows in
order and a few at a time, with each game's return already known.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...common.arrays import Array
from ...common.bits import copy
from ...common.compiler import kernel
from ...common.documents import printable
from ...envs.core.cards import CARD_NAMES
from ...envs.core.chance import key_from_seed
from ...envs.core.events import NEW_GAME
from ...envs.core.game import Game, game_of
from ...envs.core.history import History, recall, recorder_for
from ...envs.core.loops import seed_tables
from ..arena import forced_action
from ..games import Games, Moves, Played
from .columns import COLUMNS, NULL, Kind

_FORCED = -1
_WRITING = {"compression": "lz4", "write_batch_size": 8192, "data_page_size": 2**18}
_BYTES_A_TABLE = 16 * 2**20


def decisions(games: Games, played: Played, log: Iterable[Moves], history: int) -> Iterator[Any]:
    """Each table shares its memory with the next, so it must be used before that is asked for."""
    rules, game, extra = games.rules, game_of(games.rules), COLUMNS[games.rules.game]
    starts = np.append(0, played.lengths.cumsum())
    actions, probabilities = np.full(starts[-1], _FORCED, np.int16), np.ones(starts[-1], np.float32)
    for moves in log:
        kept = moves.games < len(played.lengths)
        rows = starts[moves.games[kept]] + moves.steps[kept]
        actions[rows], probabilities[rows] = moves.actions[kept], moves.probabilities[kept]
    size = _BYTES_A_TABLE // (4 * (game.observation_size + history * game.events.width)) + 1
    observations = np.empty((size, game.observation_size), np.float32)
    masks = np.empty((size, game.actions), np.int8)
    histories = np.empty((size, history, game.events.width), np.int16)
    notes = np.empty(size, extra.row_type(rules.players))
    table = (
        game.blank_states(rules, 1),
        History.empty(rules, 1, history),
        key_from_seed(games.seed),
    )
    room = (game.records(observations), masks, game.events.records(histories), notes)
    agents = [printable(agent.name) for agent in games.agents]
    for first in range(0, len(actions), size):
        action = actions[first : first + size].astype(np.int64)
        rows = first + np.arange(len(action))
        number = starts.searchsorted(rows, "right") - 1
        step = rows - starts[number]
        notes.view(np.int64).fill(NULL)
        deal = games.first_deal + number
        _replayer(game, extra.before, extra.after)(*table, deal, step, action, *room)
        noted = notes[: len(step)]
        columns = {
            "game": deal,
            "step": step.astype(np.int32),
            "seat": noted["seat"].astype(np.int32),
            "agent": _named(games.owners[number, noted["seat"]], agents),
            "observation": _lists(observations[: len(step)]),
            "action_mask": _lists(masks[: len(step)]),
            **({"history": _lists(histories[: len(step)])} if history else {}),
            "action": action,
            "move": _named(action, game.action_names(rules)),
            "probability": pa.array(probabilities[first : first + size], from_pandas=True),
            "return": played.returns[number, noted["seat"]],
        }
        columns |= {name: _column(noted[name], kind) for name, kind in extra.kinds.items()}
        yield _table(columns)


def write_parquet(path: Path, tables: Iterator[Any], description: str) -> None:
    """All of the tables, or no file at all."""
    if (table := next(tables, None)) is None:
        return
    schema = table.schema.with_metadata({"jugurk": description})
    # Dictionaries and statistics for the long lists would triple the time.
    short = [field.name for field in schema if not pa.types.is_nested(field.type)]
    options = {"use_dictionary": short, "write_statistics": short, **_WRITING}
    partial = path.with_name(f".{path.name}.partial")
    try:
        with pq.ParquetWriter(partial, schema, **options) as writer:
            for each in itertools.chain([table], tables):
                writer.write_table(each)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _table(columns: dict[str, Any]) -> Any:
    """The long lists are much quicker to write if they cannot be null."""
    table = pa.table(columns)
    fields = [
        each.with_nullable(not pa.types.is_fixed_size_list(each.type)) for each in table.schema
    ]
    return pa.table(table.columns, pa.schema(fields))


def _column(values: Array, kind: Kind) -> Any:
    if kind == "hands":
        return _lists(values)
    if kind == "card":
        return _named(values, CARD_NAMES)
    is_null = values == NULL
    if kind == "flag":
        return pa.array(values != 0, mask=is_null)
    bits = np.unpackbits(values[~is_null].astype("<i8").view(np.uint8), bitorder="little")
    rows, cards = np.divmod(np.flatnonzero(bits.view(np.bool_)), 64)
    sizes = np.bincount(np.flatnonzero(~is_null)[rows] + 1, minlength=len(values) + 1)
    ends, names = sizes.cumsum().astype(np.int32), pa.array(CARD_NAMES).take(cards)
    return pa.ListArray.from_arrays(ends, names, mask=pa.array(is_null))


def _named(indices: Array, names: Sequence[str]) -> Any:
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), names, mask=indices == NULL)


def _lists(rows: Array) -> Any:
    values = pa.array(rows.ravel())
    kind = pa.list_(pa.field("element", values.type, nullable=False), rows[0].size)
    return pa.FixedSizeListArray.from_arrays(values, type=kind)


@functools.cache
def _replayer(
    game: Game, before: Callable[..., None], after: Callable[..., None]
) -> Callable[..., None]:
    start, apply, observe = game.start, game.apply, game.observe
    record = recorder_for(game.events).record

    @kernel
    def replay(
        states: Array,
        history: History,
        key: np.uint64,
        deals: Array,
        steps: Array,
        actions: Array,
        observations: Array,
        masks: Array,
        histories: Array,
        notes: Array,
    ) -> None:
        state = states[0]
        for row in range(len(actions)):
            if steps[row] == 0:
                seed_tables(states, key, deals[row])
                start(state, state.players - 1)
                if history.length:
                    record(state, 0, NEW_GAME, history, 0)
            seat = notes[row].seat = state.seat
            observe(state, seat, observations[row])
            copy(masks[row], state.legal)
            before(state, notes[row])
            if actions[row] == _FORCED:
                actions[row] = forced_action(state)
            apply(state, actions[row])
            after(state, notes[row])
            if history.length:
                recall(history, 0, seat, histories[row])
                record(state, seat, actions[row], history, 0)

    return replay
