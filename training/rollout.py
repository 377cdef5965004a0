"""Playing games to gather a batch of decisions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ..agents.contract import Agent, sample_rows
from ..agents.neural.encoding import CHOICE_TYPE, Encoding
from ..agents.neural.network import Perceptron, masked
from ..common.arrays import Array
from .advantages import NO_ROW
from .buffer import Decisions, act, admit, settle
from .settings import Settings
from .tasks.task import Task

MAX_BUFFER_BYTES = 16 * 2**30
# Under some options nearly every move is forced; an update must still come.
_MAX_MOVES_A_DECISION = 50


class Gathered(NamedTuple):
    decisions: Decisions
    steps: int
    games: int
    truncated: int


class Rollout:
    """Tables that play on from one batch to the next.

    A decision whose outcome is not known when a batch is full is carried into the next, so
    every decision is learned from once, and none is dropped for how it turned out.
    """

    def __init__(
        self,
        task: Task,
        encoding: Encoding,
        settings: Settings,
        opponents: Sequence[Agent],
        seed: int,
        threads: int,
        device: torch.device,
    ) -> None:
        self._encoding, self._settings, self._device = encoding, settings, device
        # An agent that is listed several times answers all its tables in one call.
        self._opponents = list(dict.fromkeys(opponents))
        tables = settings.tables
        capacity = settings.batch + tables * (task.players + 1) + 1
        width = encoding.features + task.privileged * settings.critic_sees_cards
        needed = capacity * 4 * (width + 3 * encoding.choices)
        if needed > MAX_BUFFER_BYTES:
            raise ValueError(
                f"batch and tables need {needed / 2**30:.0f} GiB, and the limit is "
                f"{MAX_BUFFER_BYTES // 2**30} GiB"
            )
        self._decisions = Decisions.empty(
            capacity, width, encoding.choices, task.players, device.type == "cuda"
        )
        self._size = 0
        self._latest = np.full((tables, task.players), NO_ROW)
        self._features = np.zeros((tables, encoding.features), np.float32)
        self._choices = np.zeros((tables, task.actions), CHOICE_TYPE)
        self._actions = np.zeros(tables, np.int64)
        self._arena = task.arena(tables, seed, threads, settings.hoards)
        self._step = self._arena.reset()
        # At a table with an opponent, the learner has one seat and that agent all the others.
        # Tables take the sets of rules in turn, and `opponents` has each agent once for each.
        numbers = np.arange(tables)
        turn, rules = np.divmod(numbers, len(task.rules))
        players = np.array([each.get("players", task.players) for each in task.rules])[rules]
        turn, self._learners_seat = np.divmod(turn, players)
        listed = np.array([self._opponents.index(each) for each in opponents] or [0])
        self._opponent = listed[(turn * len(task.rules) + rules) % len(listed)]
        self._is_self_play = numbers >= tables * settings.opponent_share * bool(opponents)

    def gather(self, policy: Perceptron, generator: np.random.Generator, most: float) -> Gathered:
        """Play until the batch is full, or `most` steps are played."""
        self._keep_pending()
        for opponent in self._opponents:
            opponent.reseed(int(generator.integers(2**63)))
        batch = self._settings.batch
        full, most = self._size + batch, min(most, batch * _MAX_MOVES_A_DECISION)
        steps = games = truncated = 0
        while self._size < full and steps < most:
            learners = self._is_self_play | (self._step.seat == self._learners_seat)
            self._learner_moves(policy, np.flatnonzero(learners), generator)
            self._opponents_move(~learners)
            self._step = step = self._arena.step(self._actions)
            ended = step.terminated | step.truncated
            settle(self._decisions, self._latest, step.rewards, ended)
            steps += len(ended)
            games += int(np.count_nonzero(ended))
            truncated += int(np.count_nonzero(step.truncated))
        return Gathered(self._decisions.rows(0, self._size), steps, games, truncated)

    def arrays(self) -> dict[str, Array]:
        self._keep_pending()
        pending = self._decisions.rows(0, self._size)._asdict()
        return (
            {f"pending.{name}": column.copy() for name, column in pending.items()}
            | {f"tables.{name}": array for name, array in self._arena.arrays().items()}
            | {"latest": self._latest.copy()}
        )

    def restore(self, arrays: dict[str, Array]) -> None:
        self._latest[:] = arrays["latest"]
        self._size = len(arrays["pending.choice"])
        for name, column in self._decisions._asdict().items():
            column[: self._size] = arrays[f"pending.{name}"]
        names = self._arena.arrays()
        self._step = self._arena.restore({name: arrays[f"tables.{name}"] for name in names})

    def _learner_moves(
        self, policy: Perceptron, tables: Array, generator: np.random.Generator
    ) -> None:
        step, decisions, first = self._step, self._decisions, self._size
        self._encoding.encode(step.observation, step.action_mask, self._features, self._choices)
        rows = np.empty_like(tables)
        self._size = admit(
            decisions, first, self._latest, tables, step.seat, self._features, self._choices, rows
        )
        new, visible = decisions.rows(first, self._size), self._encoding.features
        if new.features.shape[1] > visible:
            self._arena.write_privileged(tables[rows != NO_ROW], new.features, visible)
        with torch.inference_mode():
            features = torch.from_numpy(new.features).to(self._device, non_blocking=True)
            available = torch.from_numpy(new.available).to(self._device, non_blocking=True)
            logits, _ = policy(features[:, :visible])
            torch.from_numpy(new.probabilities).copy_(masked(logits, available).softmax(1))
        sample_rows(new.probabilities, generator.random(len(new.choice)), new.choice)
        uniforms = generator.random(len(tables))
        act(decisions.choice, tables, rows, self._choices, uniforms, self._actions)

    def _opponents_move(self, to_move: Array) -> None:
        step = self._step
        for index, opponent in enumerate(self._opponents):
            tables = np.flatnonzero(to_move & (self._opponent == index))
            if len(tables):
                seen, masks = step.observation[tables], step.action_mask[tables]
                self._actions[tables] = opponent.sample(seen, masks)

    def _keep_pending(self) -> None:
        waiting = self._latest != NO_ROW
        rows = self._latest[waiting]
        self._size = len(rows)
        for column in self._decisions:
            column[: self._size] = column[rows]
        self._latest[waiting] = np.arange(self._size)
        self._decisions.waiting[: self._size] = NO_ROW
