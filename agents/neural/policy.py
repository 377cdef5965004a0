"""A checkpoint as a policy."""

from pathlib import Path
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...envs.core.game import GameRules, game_of
from . import checkpoint
from .checkpoint import Checkpoint
from .encoding import count_members, encoding_for, share_out
from .perceptron import Layers, softmax


class NetworkPolicy:
    """Plays a checkpoint's policy on the CPU. With `greedy`, it takes only its likeliest choice."""

    def __init__(
        self, saved: Checkpoint, observation_size: int, actions: int, greedy: bool = False
    ) -> None:
        self.checkpoint = saved
        self._settings = (saved, observation_size, actions, greedy)
        self._greedy = greedy or saved.header.greedy
        header = saved.header
        self._encoding = encoding_for(header.encoding, header.game, observation_size, actions)
        self._network = Layers.from_arrays(saved.group("policy"))

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkPolicy, self._settings

    def probabilities(self, observations: Array, masks: Array) -> Array:
        features, choices = self._encoding.encoded(observations, masks)
        members = np.zeros((len(masks), self._encoding.choices), np.float32)
        count_members(choices, members)
        logits, available = self._network.outputs(features)[:, 1:], members > 0
        if self._greedy:
            available &= logits == np.where(available, logits, -np.inf).max(1, keepdims=True)
        shares = np.empty_like(members)
        softmax(logits, available, shares)
        probabilities = np.empty(masks.shape, np.float32)
        share_out(shares / np.maximum(members, 1), choices, probabilities)
        return probabilities

    def values(self, observations: Array, masks: Array) -> Array:
        """The return that the network expects from here on, against its training opponents."""
        return self._network.outputs(self._encoding.encoded(observations, masks)[0])[:, 0].copy()


def policy_of(saved: Checkpoint, rules: GameRules, greedy: bool = False) -> NetworkPolicy:
    game = game_of(rules)
    return NetworkPolicy(saved, game.observation_size, game.actions, greedy)


def from_path(path: Path, rules: GameRules, greedy: bool = False) -> NetworkPolicy:
    return policy_of(checkpoint.load(path, rules.game), rules, greedy)
