"""How a network sees a game: features for an observation, and choices for its actions.

A choice is a set of actions that the game's symmetries make interchangeable. The network
gives one probability to each choice, and its actions share that evenly.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...envs.compiler import specialise
from ...envs.game import game_named
from ...envs.loops import Array
from . import agurk, jug
from .rows import encode_rows

ENCODINGS = ("symmetric", "plain")
SYMMETRIC = {"jug": jug, "agurk": agurk}


class Encoding(NamedTuple):
    name: str
    features: int
    choices: int
    encode: Callable[[Array, Array, Array, Array], None]
    """From observations and masks, fill the features and each action's choice (-1: never)."""


@functools.cache
def encoding_for(name: str, game: str, observation_size: int, actions: int) -> Encoding:
    """The game's `"symmetric"` encoding if it has one and that is asked for, else the plain one."""
    if name == "plain" or game not in SYMMETRIC:
        return Encoding("plain", observation_size, actions, _encode_plainly)
    module: Any = SYMMETRIC[game]
    loop, records = specialise(encode_rows, game, encode=module.encode), game_named(game).records

    def encode(observations: Array, masks: Array, features: Array, choices: Array) -> None:
        loop(records(observations), masks, features, choices)

    return Encoding(name, module.FEATURES, module.CHOICES, encode)


def _encode_plainly(observations: Array, masks: Array, features: Array, choices: Array) -> None:
    features[:, : observations.shape[1]] = observations
    np.multiply(masks, np.arange(1, masks.shape[1] + 1, dtype=np.int8), out=choices)
    choices -= 1
