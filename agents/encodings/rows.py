"""Loops over rows that every encoding shares."""

from typing import Any

import numpy as np

from ...envs.compiler import kernel
from ...envs.loops import Array

# `specialise` binds this to one game's kernel.
encode: Any = None


def encode_rows(observations: Array, masks: Array, features: Array, choices: Array) -> None:
    for row in range(len(observations)):
        choice_of, mask = choices[row], masks[row]
        encode(observations[row], features[row], choice_of)
        for action in range(len(mask)):
            choice_of[action] |= np.int8(-(mask[action] == 0))


@kernel
def count_members(choices: Array, members: Array) -> None:
    """Add to `members` how many legal actions each choice has."""
    for row in range(len(choices)):
        for choice in choices[row]:
            if choice >= 0:
                members[row, choice] += 1


@kernel
def share_out(shares: Array, choices: Array, probabilities: Array) -> None:
    """Give each legal action its choice's share."""
    for row in range(len(choices)):
        for action in range(choices.shape[1]):
            choice = choices[row, action]
            probabilities[row, action] = shares[row, max(choice, 0)] * (choice >= 0)
