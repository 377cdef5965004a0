"""Advantages and returns, along each seat's own decisions, whoever moves in between."""

from typing import NamedTuple

import numpy as np

from ..common.arrays import Array
from ..common.compiler import kernel
from .buffer import GAME_OVER, NO_ROW, PENDING, Decisions


class Estimates(NamedTuple):
    """What the critic and the magnet make of each row of `Decisions`, before an update."""

    choice_advantages: Array
    """Q(s, a) - V(s) for every choice. Zero without `action_values`."""
    advantage: Array
    """How much better the choice made turned out than Q(s, a)."""
    returns: Array
    """The lambda-return after the choice made."""
    magnet_logits: Array

    @classmethod
    def empty(cls, rows: int, choices: int) -> "Estimates":
        shapes = ((rows, choices), (rows,), (rows,), (rows, choices))
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    def rows(self, start: int, stop: int) -> "Estimates":
        return Estimates(*(column[start:stop] for column in self))


def estimate(
    decisions: Decisions, critics: Array, action_values: bool, trace: float, out: Estimates
) -> None:
    """Fill in the advantages and returns. `critics` has a value, then an offset for each choice."""
    values, chosen = np.empty_like(out.returns), np.empty_like(out.returns)
    _value_choices(decisions, critics, action_values, values, chosen, out.choice_advantages)
    # In place, because a decision that is carried into the next batch keeps its share.
    rewards = decisions.reward
    _add_control_variates(decisions.waiting, chosen - values, rewards)
    _generalised_advantages(decisions.following, rewards, values, chosen, trace, out.advantage)
    np.add(chosen, out.advantage, out=out.returns)


@kernel
def _value_choices(
    decisions: Decisions,
    critics: Array,
    action_values: bool,
    values: Array,
    chosen: Array,
    advantages: Array,
) -> None:
    """V(s) is the policy's mean of Q(s, a), and `chosen` is Q(s, a) of the choice made."""
    scale = np.float32(action_values)
    for row in range(len(values)):
        mean = np.float32(0)
        for choice in range(advantages.shape[1]):
            mean += decisions.probabilities[row, choice] * critics[row, choice + 1]
        for choice in range(advantages.shape[1]):
            advantages[row, choice] = scale * (critics[row, choice + 1] - mean)
        values[row] = critics[row, 0] + scale * mean
        chosen[row] = values[row] + advantages[row, decisions.choice[row]]


@kernel
def _add_control_variates(waiting: Array, luck: Array, rewards: Array) -> None:
    """Share out among the other seats the luck of each sampled choice, Q(s, a) - V(s).

    Its mean is zero, so this adds no bias, and between two seats it cancels the other's dice.
    """
    for row in range(len(waiting)):
        others = 0
        for other in waiting[row]:
            others += other != NO_ROW
        for other in waiting[row]:
            if other != NO_ROW:
                rewards[other] += luck[row] / others


@kernel
def _generalised_advantages(
    following: Array, rewards: Array, values: Array, chosen: Array, trace: float, out: Array
) -> None:
    """GAE without discounting, measured from `chosen`. Nothing is estimated past a truncation."""
    for row in range(len(following) - 1, -1, -1):
        after = following[row]
        if after == PENDING:
            out[row] = 0
        elif after == GAME_OVER:
            out[row] = rewards[row] - chosen[row]
        else:
            out[row] = rewards[row] + values[after] + trace * out[after] - chosen[row]
