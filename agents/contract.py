"""What an agent must do, and the checks that hold it to that."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.game import GameRules, game_of

_SUM_TOLERANCE = 1e-3


class Policy(Protocol):
    """Answers each row from that row alone, and keeps no memory."""

    def probabilities(self, observations: Array, masks: Array) -> Array:
        """[tables, actions]: each row sums to 1 and is zero where the mask is."""


class AgentError(ValueError):
    """An agent could not be made, raised, or gave an answer that breaks the contract."""


class Agent:
    """A policy whose answers are checked, with a random stream of its own to sample them."""

    def __init__(
        self, name: str, policy: Policy, rules: GameRules, seed: int | None = None
    ) -> None:
        self.name = name
        self.policy = policy
        self.rules = rules
        self._game = game_of(rules)
        self.reseed(seed)

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, {self.rules})"

    def reseed(self, seed: int | None) -> None:
        """Restart the stream that actions are sampled from."""
        self._generator = np.random.default_rng(seed)

    def probabilities(self, observations: Any, masks: Any) -> Array:
        """[tables, actions] float32: rows sum to 1, and are zero where an action is illegal."""
        observations, masks = self._rows(observations, masks)
        try:
            # The copy keeps a policy that edits its mask from passing the check below.
            answer = self.policy.probabilities(observations, masks.copy())
            answer = np.ascontiguousarray(answer, np.float32)
        except Exception as error:
            raise AgentError(
                f"agent {self.name!r} raised {type(error).__name__}: {error}"
            ) from error
        if answer.shape != masks.shape:
            raise AgentError(
                f"agent {self.name!r} returned shape {answer.shape}, not {masks.shape}"
            )
        row = _first_bad_row(answer, masks)
        if row >= 0:
            raise AgentError(f"agent {self.name!r} {self._fault(answer[row], masks[row])}")
        return answer

    def sample(self, observations: Any, masks: Any) -> Array:
        """One sampled legal action for each row."""
        probabilities = self.probabilities(observations, masks)
        actions = np.empty(len(probabilities), np.int64)
        sample_rows(probabilities, self._generator.random(len(actions)), actions)
        return actions

    def act(self, observation: Mapping[str, Array]) -> int:
        """One sampled legal action for what `env.observe` returned."""
        if not isinstance(observation, Mapping):
            raise TypeError("act takes a dict with 'observation' and 'action_mask'")
        return int(self.sample([observation["observation"]], [observation["action_mask"]])[0])

    def values(self, observations: Any, masks: Any) -> Array | None:
        """The return that the agent expects from each row, or `None` if it has no estimate."""
        estimate = getattr(self.policy, "values", None)
        return estimate(*self._rows(observations, masks)) if callable(estimate) else None

    def _rows(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.int8)
        game, rows = self._game, len(masks)
        if (observations.shape, masks.shape) != (
            (rows, game.observation_size),
            (rows, game.actions),
        ):
            raise ValueError(
                f"{game.name} needs observations of shape (tables, {game.observation_size}) and "
                f"masks of shape (tables, {game.actions}), not {observations.shape} and "
                f"{masks.shape}"
            )
        row = _first_empty_row(masks)
        if row >= 0:
            raise ValueError(f"mask {row} allows no action; that seat is not the one to act")
        return observations, masks

    def _fault(self, row: Array, mask: Array) -> str:
        if not np.isfinite(row).all():
            return "returned NaN or infinity as a probability"
        if (row < 0).any():
            return "returned a negative probability"
        for action in np.flatnonzero((row > 0) & (mask == 0)):
            name = self._game.action_names(self.rules)[action]
            return f"put weight on the illegal action {action} ({name})"
        return f"returned probabilities that sum to {row.sum():g}, not 1"


@kernel
def sample_rows(weights: Array, uniforms: Array, choices: Array) -> None:
    """Choose from each row in proportion to its weights. A zero weight is never chosen."""
    for row in range(len(weights)):
        total = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        threshold = uniforms[row] * total
        running, choice = 0.0, 0
        for column in range(weights.shape[1]):
            running += weights[row, column]
            choice += running <= threshold
        choices[row] = choice


@kernel
def _first_empty_row(masks: Array) -> int:
    for row in range(len(masks)):
        legal = False
        for action in range(masks.shape[1]):
            legal |= masks[row, action] != 0
        if not legal:
            return row
    return -1


@kernel
def _first_bad_row(probabilities: Array, masks: Array) -> int:
    for row in range(len(masks)):
        total, bad = 0.0, False
        for action in range(masks.shape[1]):
            weight = probabilities[row, action]
            total += weight
            bad |= (weight < 0) | ((weight > 0) & (masks[row, action] == 0))
        if bad or not abs(total - 1) <= _SUM_TOLERANCE:
            return row
    return -1
