"""How a network sees a game: features for an observation, and choices for its actions.

A choice is a set of actions that the game's symmetries make interchangeable. The network
gives one probability to each choice, and its actions share that evenly.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.core.game import PerGame, game_named

ENCODINGS = ("symmetric", "plain")


class Symmetry(NamedTuple):
    features: int
    choices: int
    encode: Callable[[Record, Array, Array], int]
    """A kernel that fills one row's features, and each action's choice."""


SYMMETRIES: PerGame[Symmetry | None] = PerGame("agents.{game}.encoding:SYMMETRY", lambda _: None)


class Encoding(NamedTuple):
    name: str
    features: int
    choices: int
    encode: Callable[[Array, Array, Array, Array], None]
    """From observations and masks, fill the features and each action's choice (-1: never)."""


@functools.cache
def encoding_for(name: str, game: str, observation_size: int, actions: int) -> Encoding:
    """The game's `"symmetric"` encoding if it has one and that is asked for, else the plain one."""
    if name == "plain" or not (symmetry := SYMMETRIES[game]):
        return Encoding("plain", observation_size, actions, _encode_plainly)
    encode_row, records = symmetry.encode, game_named(game).records

    @kernel
    def encode_rows(observations: Array, masks: Array, features: Array, choices: Array) -> None:
        for row in range(len(observations)):
            choice_of, mask = choices[row], masks[row]
            encode_row(observations[row], features[row], choice_of)
            for action in range(len(mask)):
                choice_of[action] |= np.int8(-(mask[action] == 0))

    def encode(observations: Array, masks: Array, features: Array, choices: Array) -> None:
        encode_rows(records(observations), masks, features, choices)

    return Encoding(name, symmetry.features, symmetry.choices, encode)


def _encode_plainly(observations: Array, masks: Array, features: Array, choices: Array) -> None:
    features[:, : observations.shape[1]] = observations
    np.multiply(masks, np.arange(1, masks.shape[1] + 1, dtype=np.int8), out=choices)
    choices -= 1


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
