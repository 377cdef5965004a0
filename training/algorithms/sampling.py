"""Learning from a share of a batch, chosen by how much each decision has to teach.

Most decisions hardly move a network: the choice was all but sure, or it turned out as expected.
Each is drawn with a chance that grows with its gradient, and counts for the inverse of that
chance. So the gradient keeps its mean, which it would not if only the largest were taken.
"""

from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.compiler import kernel

# This part of the share is drawn evenly, for the terms of the loss that the sizes leave out.
_EVEN_PART = 0.25
_ROUNDS = 4


class Sample(NamedTuple):
    rows: Array
    importance: Array
    """What each row of the whole batch counts for in a mean, if it is drawn."""


def thinned(parts: list[Array], sizes: Array, share: float, uniforms: Array) -> list[Sample]:
    """About this share of each part's rows. `sizes` and `uniforms` have a number for every row."""
    chances = _chances(sizes, share)
    is_drawn = uniforms < chances
    importance = chances[np.concatenate(parts)].mean() / chances
    return [Sample(rows[is_drawn[rows]], importance) for rows in parts]


def _chances(sizes: Array, share: float) -> Array:
    even = _EVEN_PART * share
    uneven = sizes + np.float32(1e-12)
    # No chance can pass 1, so what the largest lose is handed to the others, a few times over.
    for _ in range(_ROUNDS):
        uneven = np.minimum(uneven * ((share - even) / uneven.mean()), 1 - even)
    return even + uneven


@kernel
def policy_gradient_sizes(
    probabilities: Array, choice_advantages: Array, choice: Array, advantage: Array, out: Array
) -> None:
    """The length of each row's gradient by its logits, for the policy that played."""
    for row in range(len(out)):
        surprise, total = advantage[row], np.float32(0)
        for each in range(probabilities.shape[1]):
            slope = probabilities[row, each] * (choice_advantages[row, each] - surprise)
            slope += surprise * np.float32(each == choice[row])
            total += slope * slope
        out[row] = np.sqrt(total)
