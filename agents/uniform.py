"""The `random` agent."""

import numpy as np

from ..envs.game import GameRules
from ..envs.loops import Array


class Uniform:
    def __init__(self, rules: GameRules, seed: int | None = None) -> None:
        del rules, seed

    def probabilities(self, observations: Array, masks: Array) -> Array:
        weights = masks.astype(np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights
