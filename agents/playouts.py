"""Monte Carlo playouts over sampled deals, written once and compiled for each game."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs.chance import branch, uniform
from ..envs.compiler import Record, specialise
from ..envs.loops import Array

# Enough for any round of Agurk and most games of Jug. A longer playout counts as a draw.
_MAX_PLAYOUT_STEPS = 150

# `compile_playouts` binds these to one game's kernels.
sample: Any = None
apply: Any = None
observe: Any = None
rule: Any = None
is_settled: Any = None
worth: Any = None
play_out: Any = None


def compile_playouts(game: str, **kernels: Any) -> Callable[..., None]:
    """`_try_moves` for one game."""
    return specialise(_try_moves, game, play_out=specialise(_play_out, game, **kernels), **kernels)


def _try_moves(
    seen: Record,
    moves: Array,
    deals: int,
    key: np.uint64,
    states: Array,
    view: Record,
    weights: Array,
    totals: Array,
) -> None:
    """Add to each move's total what it earns on the same `deals` deals, with the same luck."""
    for deal in range(deals):
        sample(seen, branch(key, 2 * deal), states[0])
        for move in moves:
            states[1] = states[0]
            apply(states[1], move)
            totals[move] += play_out(states[1], branch(key, 2 * deal + 1), view, weights)


def _play_out(state: Record, key: np.uint64, view: Record, weights: Array) -> float:
    """What seat 0 earns if every seat follows `rule`, each from its own observation."""
    for step in range(_MAX_PLAYOUT_STEPS):
        if is_settled(state):
            return float(worth(state))
        observe(state, state.seat, view)
        for action in range(len(weights)):
            weights[action] = 0
        rule(view, state.legal, weights)
        threshold, choice = uniform(key, step), 0
        for action in range(len(weights)):
            if weights[action] > 0:
                choice = action
                threshold -= weights[action]
                if threshold < 0:
                    break
        apply(state, choice)
    return 0.0
