"""How a network sees a game: features for an observation, and choices for its actions.

A choice is a set of actions that the game's symmetries make interchangeable. The network
gives one probability to each choice, and its actions share that evenly.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array, Record
from ...common.bits import copy_record
from ...common.compiler import inlined, kernel
from ...envs.core.fields import Field, layout_of, record_type
from ...envs.core.game import GAMES, PerGame

ENCODINGS = ("detailed", "symmetric", "plain")
CHOICE_TYPE = np.int16
NEVER = -1
"""The choice of an action that is illegal, or that the encoding leaves out."""


class Symmetry(NamedTuple):
    fields: Sequence[Field]
    choice_names: Sequence[str]
    encode: Callable[[Record, Record, Array], None]
    """A kernel that reads an observation, and fills the features and each action's choice."""
    detailed: "Symmetry | None" = None
    """The same choices, with more features."""
    drop_blunders: Callable[[Record, Array], None] | None = None
    """A kernel that leaves out the moves that no seat would make for its own sake."""


SYMMETRIES: PerGame[Symmetry | None] = PerGame("agents.{game}.encoding:SYMMETRY", lambda _: None)


class Encoding:
    """A game's symmetric encoding, or the plain one: the observation, and a choice an action."""

    def __init__(
        self, game: str, observation_size: int, actions: int, name: str, all_moves: bool = False
    ) -> None:
        seen = GAMES[game].fields if game in GAMES else [Field("seen", (observation_size,), "")]
        symmetry = None if name == "plain" else SYMMETRIES[game]
        self.name = "symmetric" if symmetry else "plain"
        drop = symmetry.drop_blunders if symmetry and not all_moves else None
        if name == "detailed" and symmetry and symmetry.detailed:
            self.name, symmetry = name, symmetry.detailed
        self.fields = symmetry.fields if symmetry else seen
        self.layout: Mapping[str, slice] = layout_of(self.fields)
        self.choice_names = symmetry.choice_names if symmetry else [*map(str, range(actions))]
        self.feature_type = record_type(self.fields)
        self.features, self.choices = self.feature_type.itemsize // 4, len(self.choice_names)
        self._observation_type = record_type(seen)
        self.encode_row = encode_row = _with_mask(
            symmetry.encode if symmetry else _plainly, drop or _drop_nothing
        )

        @kernel
        def encode_rows(seen: Array, masks: Array, features: Array, choices: Array) -> None:
            for row in range(len(seen)):
                encode_row(seen[row], masks[row], features[row], choices[row])

        self._encode_rows = encode_rows

    def encode(self, observations: Array, masks: Array, features: Array, choices: Array) -> None:
        """Fill `features`, and `choices` with each action's choice or NEVER."""
        seen = np.ascontiguousarray(observations, np.float32).view(self._observation_type)
        self._encode_rows(seen[:, 0], masks, features.view(self.feature_type)[:, 0], choices)

    def encoded(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        features = np.empty((len(masks), self.features), np.float32)
        choices = np.empty(masks.shape, CHOICE_TYPE)
        self.encode(observations, masks, features, choices)
        return features, choices


@functools.cache
def encoding_for(
    name: str, game: str, observation_size: int, actions: int, all_moves: bool = False
) -> Encoding:
    """The encoding of this name or, if the game has none, the next of `ENCODINGS` that it has."""
    return Encoding(game, observation_size, actions, name, all_moves)


def _with_mask(encode: Callable[..., None], drop: Callable[..., None]) -> Callable[..., None]:
    @inlined
    def encode_row(seen: Record, mask: Array, features: Record, choices: Array) -> None:
        encode(seen, features, choices)
        drop(seen, choices)
        for action in range(len(mask)):
            # NEVER has every bit set. Without a branch, the loop is vectorised.
            choices[action] |= CHOICE_TYPE(NEVER * (mask[action] == 0))

    return encode_row


@kernel
def _drop_nothing(seen: Record, choices: Array) -> None:
    pass


@kernel
def _plainly(seen: Record, features: Record, choices: Array) -> None:
    copy_record(features, seen)
    for action in range(len(choices)):
        choices[action] = action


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
