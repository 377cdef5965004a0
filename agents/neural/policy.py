"""A checkpoint as a policy."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...common.arrays import Array
from ...envs.core.game import GameRules, game_of
from . import checkpoint
from .checkpoint import Checkpoint
from .encoding import count_members, encoding_for, share_out
from .network import masked


class NetworkPolicy:
    """Plays a checkpoint's policy on the CPU. With `greedy`, it takes only its likeliest choice."""

    def __init__(
        self, saved: Checkpoint, observation_size: int, actions: int, greedy: bool = False
    ) -> None:
        self.checkpoint = saved
        self._settings = (saved, observation_size, actions, greedy)
        self._greedy = greedy
        header = saved.header
        self._encoding = encoding_for(header.encoding, header.game, observation_size, actions)
        self._network = saved.network("policy").requires_grad_(False)

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkPolicy, self._settings

    def probabilities(self, observations: Array, masks: Array) -> Array:
        features, choices = self._encode(observations, masks)
        members = np.zeros((len(masks), self._encoding.choices), np.float32)
        count_members(choices, members)
        logits = masked(self._network(features)[0], torch.from_numpy(members > 0))
        if self._greedy:
            logits = masked(logits, logits == logits.amax(1, keepdim=True))
        probabilities = np.empty(masks.shape, np.float32)
        share_out(logits.softmax(1).numpy() / np.maximum(members, 1), choices, probabilities)
        return probabilities

    def values(self, observations: Array, masks: Array) -> Array:
        """The return that the network expects from here on, against its training opponents."""
        values: Array = self._network(self._encode(observations, masks)[0])[1].numpy().copy()
        return values

    def _encode(self, observations: Array, masks: Array) -> tuple[torch.Tensor, Array]:
        features, choices = self._encoding.encoded(observations, masks)
        return torch.from_numpy(features), choices


def policy_of(saved: Checkpoint, rules: GameRules, greedy: bool = False) -> NetworkPolicy:
    game = game_of(rules)
    return NetworkPolicy(saved, game.observation_size, game.actions, greedy)


def from_path(path: Path, rules: GameRules, greedy: bool = False) -> NetworkPolicy:
    return policy_of(checkpoint.load(path, rules.game), rules, greedy)
