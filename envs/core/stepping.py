"""The batch's step: play, deal again where a game ended, and observe, table by table."""

import functools
from collections.abc import Callable

import numpy as np

from ...common.arrays import Array
from ...common.bits import copy, prefetch
from ...common.compiler import kernel
from .events import NEW_GAME
from .game import Game
from .history import History, recall, recorder_for
from .state import is_over

# Far enough ahead for memory to answer in time.
_AHEAD = 4


@functools.cache
def compile_step(game: Game) -> Callable[..., None]:
    start, apply, observe = game.start, game.apply, game.observe
    record = recorder_for(game.events).record

    @kernel
    def step_tables(
        first: int,
        last: int,
        states: Array,
        actions: Array,
        outputs: tuple[Array, Array, Array, Array, Array, Array, Array],
        history: History | None,
        recalled: Array,
        final: Array,
    ) -> None:
        observations, masks, seats, rewards, terminated, truncated, games = outputs
        for table in range(np.uint64(first), np.uint64(last)):
            prefetch(states, table, _AHEAD)
            prefetch(observations, table, _AHEAD)
            state, action = states[table], actions[table]
            seat = state.seat
            apply(state, action)
            if history is not None:
                record(state, seat, action, history, table)
            for each in range(rewards.shape[1]):
                rewards[table, each] = state.rewards[each]
            terminated[table], truncated[table] = state.terminated, state.truncated
            if is_over(state):
                start(state, state.players - 1)
                games[table] = state.game
                if history is not None:
                    for each in range(state.players):
                        recall(history, table, each, final[table, each])
                    record(state, seat, NEW_GAME, history, table)
            seats[table] = to_act = np.uint8(state.seat)
            observe(state, np.int64(to_act), observations[table])
            copy(masks[table], state.legal)
            if history is not None:
                recall(history, table, to_act, recalled[table])

    return step_tables
