"""Returns along each seat's own decisions, for any algorithm."""

import numpy as np

from ...common.arrays import Array
from ...common.compiler import kernel
from .decisions import GAME_OVER, PENDING, Decisions


def lambda_returns(
    decisions: Decisions, rewards: Array, values: Array, trace: float | Array, discount: float = 1.0
) -> Array:
    """Each row's return: 0 for `trace` trusts `values`, and 1 the game's result.

    `decisions` must be a whole batch, in its order. A pending row's return is its value.
    `trace` may have a number a row: how far that row's return counts for the decision before.
    """
    following = decisions.following
    rewards, values = (np.ascontiguousarray(each, np.float32) for each in (rewards, values))
    if not rewards.shape == values.shape == following.shape:
        raise ValueError(
            f"rewards and values must each have the shape {following.shape}, "
            f"not {rewards.shape} and {values.shape}"
        )
    rows = np.flatnonzero(following >= 0)
    later = following[rows]
    is_inside = bool(np.all((rows < later) & (later < len(following))))
    if not (is_inside and np.array_equal(decisions.episode[later], decisions.episode[rows])):
        raise ValueError("lambda_returns needs the whole batch; pick rows from what it returns")
    returns = np.empty_like(rewards)
    _fill_backward(
        following, rewards, values, np.full_like(rewards, trace), float(discount), returns
    )
    return returns


@kernel
def _fill_backward(
    following: Array, rewards: Array, values: Array, traces: Array, discount: float, out: Array
) -> None:
    for row in range(len(following) - 1, -1, -1):
        after = following[row]
        if after == PENDING:
            out[row] = values[row]
        elif after == GAME_OVER:
            out[row] = rewards[row]
        else:
            future = values[after] + traces[after] * (out[after] - values[after])
            out[row] = rewards[row] + discount * future
