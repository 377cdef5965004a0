"""The batch's step: play, deal again where a game ended, and observe, table by table."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...common.arrays import Array, Record, signed
from ...common.bits import copy, count, nth, packed
from ...common.compiler import inlined, kernel
from .chance import below
from .events import NEW_GAME
from .game import Game
from .history import History, prefetch_history, recall, recorder_for
from .state import is_over

# Thousands of histories outgrow the cache, so each is asked for this many tables early.
_AHEAD = 5


@functools.cache
def compile_step(game: Game) -> Callable[[int, int, Any], None]:
    """A job for a `Crew`. `dice[0]` numbers this step of random play, or is 0 for `actions`."""
    start, apply, observe = game.start, game.apply, game.observe
    record = recorder_for(game.events).record

    @inlined
    def show_table(
        table: Any, state: Record, seat: int, action: int, outputs: Any, history: History | None
    ) -> None:
        """After `seat` has played `action`."""
        observations, masks, seats, rewards, terminated, truncated, games, latest, final = outputs
        if history is not None:
            record(state, seat, action, history, table)
        # A loop of constant length, since LLVM vectorises the other at a loss.
        for each in range(len(state.rewards)):
            if each < rewards.shape[1]:
                rewards[table, each] = state.rewards[each]
        terminated[table], truncated[table] = state.terminated, state.truncated
        if is_over(state):
            start(state, state.players - 1)
            games[table] = state.game
            if history is not None:
                for each in range(state.players):
                    recall(history, table, each, final[table, each])
                record(state, seat, NEW_GAME, history, table)
        seats[table] = to_act = signed(np.uint8(state.seat))
        observe(state, to_act, observations[table])
        copy(masks[table], state.legal)
        if history is not None:
            recall(history, table, to_act, latest[table])

    @kernel
    def step_tables(first: int, last: int, arguments: Any) -> None:
        states, movers, actions, dice, outputs, history = arguments
        # Unsigned indices need no check for counting from the end.
        tables = range(np.uint64(first), np.uint64(last))
        for table in tables:
            state = states[table]
            if dice[0]:
                actions[table] = _random_action(state, dice[0])
            movers[table] = state.seat
            apply(state, actions[table])
        # A second loop, since only after the move is it known whose history will be read.
        for table in tables:
            _look_ahead(min(signed(table) + _AHEAD, last - 1), states, history)
            show_table(table, states[table], movers[table], actions[table], outputs, history)

    return step_tables


@inlined
def _look_ahead(table: int, states: Array, history: History | None) -> None:
    if history is not None:
        prefetch_history(history, table, states[table].seat)


@inlined
def _random_action(state: Record, step: int) -> int:
    legal, choices = packed(state.legal), 0
    for part in legal:
        choices += count(part)
    # The table's streams branch from its key, so this one starts from another.
    skip, action = below(~state.key, step, choices), 0
    for index in range(len(legal)):
        action = 64 * index + nth(legal[index], skip) if skip >= 0 else action
        skip -= count(legal[index])
    return action
