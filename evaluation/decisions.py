"""Games as Arrow tables, one row a decision.

The games are played first, keeping only their moves. Playing those again then writes the rows in
order and a few at a time, with each game's return already known.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..common.arrays import Array
from ..common.bits import copy
from ..common.compiler import kernel
from ..common.documents import printable
from ..envs.core.cards import CARD_NAMES, CARDS
from ..envs.core.chance import key_from_seed
from ..envs.core.events import NEW_GAME
from ..envs.core.game import Game, game_of
from ..envs.core.history import History, recall, recorder_for
from ..envs.core.loops import seed_tables
from .columns import COLUMNS, NULL, Kind
from .games import Games
from .stepwise import Moves

_BYTES_A_TABLE = 16 * 2**20


def decisions(games: Games, moves: Moves, returns: Array, history: int) -> Iterator[Any]:
    """Each table shares its memory with the next, so it must be used before that is asked for."""
    rules, game, extra = games.rules, game_of(games.rules), COLUMNS[games.rules.game]
    order = np.argsort(moves.games, kind="stable")
    lengths = np.bincount(moves.games)
    steps = np.arange(len(order)) - (lengths.cumsum() - lengths).repeat(lengths)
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
    for first in range(0, len(order), size):
        own, step = order[first : first + size], steps[first : first + size]
        number, action = moves.games[own].astype(np.int64), moves.actions[own].astype(np.int64)
        notes.view(np.int64).fill(NULL)
        deal = games.first_deal + number
        _replayer(game, extra.before, extra.after)(*table, deal, step, action, *room)
        noted = notes[: len(own)]
        columns = {
            "game": deal,
            "step": step.astype(np.int32),
            "seat": noted["seat"].astype(np.int32),
            "agent": _named(games.owners[number, noted["seat"]], agents),
            "observation": _lists(observations[: len(own)]),
            "action_mask": _lists(masks[: len(own)]),
            **({"history": _lists(histories[: len(own)])} if history else {}),
            "action": action,
            "move": _named(action, game.action_names(rules)),
            "probability": pa.array(moves.probabilities[own], from_pandas=True),
            "return": returns[number, noted["seat"]],
        }
        yield pa.table(
            columns | {name: _column(noted[name], kind) for name, kind in extra.kinds.items()}
        )


def _column(values: Array, kind: Kind) -> Any:
    if kind == "hands":
        return _lists(values)
    if kind == "card":
        return _named(values, CARD_NAMES)
    is_null = values == NULL
    if kind == "flag":
        return pa.array(values != 0, mask=is_null)
    rows, cards = (values[~is_null, None] >> np.arange(CARDS) & 1).nonzero()
    sizes = np.bincount(np.flatnonzero(~is_null)[rows] + 1, minlength=len(values) + 1)
    ends, names = sizes.cumsum().astype(np.int32), pa.array(CARD_NAMES).take(cards)
    return pa.ListArray.from_arrays(ends, names, mask=pa.array(is_null))


def _named(indices: Array, names: Sequence[str]) -> Any:
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), names, mask=indices == NULL)


def _lists(rows: Array) -> Any:
    values = pa.array(rows.ravel())
    # Elements that cannot be null are much quicker to write.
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
            seat = notes[row].seat = np.int64(state.seat)
            observe(state, seat, observations[row])
            copy(masks[row], state.legal)
            before(state, notes[row])
            apply(state, actions[row])
            after(state, notes[row])
            if history.length:
                recall(history, 0, seat, histories[row])
                record(state, seat, actions[row], history, 0)

    return replay
