"""Loops over many tables, written once and compiled for each game."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bits import copy
from .chance import branch
from .compiler import kernel, specialise
from .table import is_over

Array = NDArray[Any]

# `compile_loops` binds these to one game's kernels.
start: Any = None
apply: Any = None
observe: Any = None


class Loops(NamedTuple):
    start: Callable[..., None]
    play: Callable[..., None]
    observe: Callable[..., None]
    step: Callable[..., None]


def compile_loops(name: str, **kernels: Any) -> Loops:
    templates: tuple[Any, ...] = (_start_tables, _play_tables, _observe_tables, _step_tables)
    return Loops(*(specialise(template, name, **kernels) for template in templates))


@kernel
def seed_tables(states: Array, key: np.uint64, first_table: int) -> None:
    for table in range(len(states)):
        states[table].key = branch(key, first_table + table)
        states[table].game = -1


@kernel
def first_illegal(states: Array, rows: Array, actions: Array) -> int:
    """The index of the first action that its table does not allow, or -1."""
    for index in range(len(rows)):
        legal = states[rows[index]].legal
        if not (0 <= actions[index] < len(legal) and legal[actions[index]]):
            return index
    return -1


def _start_tables(states: Array, rows: Array) -> None:
    for row in rows:
        start(states[row], states[row].players - 1)


def _play_tables(states: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        apply(states[rows[index]], actions[index])


def _observe_tables(
    states: Array, rows: Array, seats: Array, observations: Array, masks: Array
) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        observe(state, seats[index], observations[index])
        copy(masks[index], state.legal)
        if seats[index] != state.seat:
            masks[index].fill(0)


def _step_tables(
    states: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for table in range(len(states)):
        state = states[table]
        apply(state, actions[table])
        for seat in range(state.players):
            rewards[table, seat] = state.rewards[seat]
        terminated[table] = state.terminated
        truncated[table] = state.truncated
        if is_over(state):
            start(state, state.players - 1)
        seats[table] = state.seat
        observe(state, seats[table], observations[table])
        copy(masks[table], state.legal)
