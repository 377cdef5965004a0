"""The symmetric encoding for outside trainers: features to observe, and choices as actions."""

from typing import Any

import numpy as np

from ...agents.contract import sample_rows
from ...agents.neural.encoding import SYMMETRIES, Encoding, count_members, encoding_for, share_out
from ...common.arrays import Array
from ...common.options import one_of, word
from ...envs.core.game import GameRules, game_of


class Encoder:
    def __init__(self, rules: GameRules, name: str = "symmetric") -> None:
        self._game = game_of(rules)
        self._name = one_of("encoding", word(name), ("symmetric", "detailed"))
        if not SYMMETRIES[rules.game]:
            raise ValueError(f"encoding must be 'plain', as {rules.game} has no symmetric one")
        self.layout = dict(self._encoding.layout)
        self.choice_names = tuple(self._encoding.choice_names)
        self.features = self._encoding.features

    @property
    def _encoding(self) -> Encoding:
        # Not kept, so that an environment can be pickled.
        game = self._game
        return encoding_for(self._name, game.name, game.observation_size, game.actions)

    def encode(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """The features, each action's choice or NEVER, and how many actions each choice has."""
        features, choices = self._encoding.encoded(observations, masks)
        members = np.zeros((len(masks), len(self.choice_names)), np.float32)
        count_members(choices, members)
        return features, choices, members


def draw_actions(members: Array, generator: np.random.Generator) -> Array:
    """One of each row's `members`, evenly, or -1 where it has none."""
    actions = np.empty(len(members), np.int64)
    sample_rows(members.astype(np.float32), generator.random(len(members)), actions)
    return np.where(members.any(axis=1), actions, -1)


class SymmetricPolicy:
    """An agent from a policy that was trained with this `encoding`, on the batch or in Gymnasium.

    Its `probabilities` is given the features and the choices' masks, and answers over choices.
    """

    def __init__(self, policy: Any, rules: GameRules, encoding: str = "symmetric") -> None:
        self._policy, self._encoder = policy, Encoder(rules, encoding)
        self.history = getattr(policy, "history", 0)
        self.spans_games = getattr(policy, "spans_games", False)

    def probabilities(self, observations: Array, masks: Array, *histories: Array) -> Array:
        features, choices, members = self._encoder.encode(observations, masks)
        on_offer = (members > 0).astype(np.int8)
        shares = np.asarray(self._policy.probabilities(features, on_offer, *histories), np.float32)
        if shares.shape != members.shape:
            raise ValueError(f"the choices' probabilities are {shares.shape}, not {members.shape}")
        probabilities = np.empty(masks.shape, np.float32)
        share_out(shares / np.maximum(members, 1), choices, probabilities)
        return probabilities
