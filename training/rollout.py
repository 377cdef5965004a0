"""Playing games to gather decisions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..agents.contract import sample_rows
from ..agents.neural.encoding import CHOICE_TYPE
from ..agents.neural.perceptron import softmax
from ..common.arrays import Array
from .buffer import NO_ROW, Decisions, act, link, settle
from .tasks.task import Games

# Under some options nearly every move is forced; an update must still come.
_MAX_MOVES_A_DECISION = 50


class Played(NamedTuple):
    steps: int
    games: int
    truncated: int


def capacity(batch: int, tables: int, seats: int) -> int:
    """Rows for a batch, the decisions carried into it, and the step that fills it."""
    return batch + tables * (seats + 1) + 1


class Rollout:
    """One thread's tables, which play on from one batch to the next.

    A decision whose outcome is not known when a batch is full is carried into the next, so
    every decision is learned from once, and none is dropped for how it turned out.
    """

    def __init__(self, games: Games, buffer: Decisions, actions: int) -> None:
        self.games, self._buffer, self._size = games, buffer, 0
        tables = len(games.seats)
        self._latest = np.full((tables, buffer.waiting.shape[1]), NO_ROW)
        self._choices = np.zeros((tables, actions), CHOICE_TYPE)
        self._actions = np.zeros(tables, np.int64)

    @property
    def decisions(self) -> Decisions:
        return self._buffer.rows(0, self._size)

    def gather(
        self,
        logits_of: Callable[[Decisions], Array],
        generator: np.random.Generator,
        batch: int,
        most_steps: float,
    ) -> Played:
        """Play until there are `batch` new decisions, or `most_steps` are played."""
        self._keep(self._buffer, self._latest)
        self.games.reseed(generator)
        full, most_steps = self._size + batch, min(most_steps, batch * _MAX_MOVES_A_DECISION)
        steps = games = truncated = 0
        while self._size < full and steps < most_steps:
            self._choose(logits_of, generator)
            outcome = self.games.step(self._actions)
            settle(self._buffer, self._latest, outcome.rewards, outcome.ended)
            steps += len(outcome.ended)
            games += int(np.count_nonzero(outcome.ended))
            truncated += int(np.count_nonzero(outcome.truncated))
        return Played(steps, games, truncated)

    def pending(self) -> tuple[Decisions, Array]:
        """The decisions that await their outcomes, and each table's and seat's row among them."""
        self._keep(self._buffer, self._latest)
        return self.decisions, self._latest

    def restore(self, tables: dict[str, Array], pending: Decisions, latest: Array) -> None:
        latest[self.games.restore(tables)] = NO_ROW
        self._keep(pending, latest)

    def _choose(
        self, logits_of: Callable[[Decisions], Array], generator: np.random.Generator
    ) -> None:
        first, tables = self._size, self.games.learners_tables()
        room = self._buffer.rows(first, first + len(tables))
        deciding = self.games.describe(tables, room, self._choices)
        link(self._buffer, first, self._latest, deciding, self.games.seats)
        self._size += len(deciding)
        new = room.rows(0, len(deciding))
        if len(deciding):
            softmax(logits_of(new), new.available, new.probabilities)
            if np.isnan(new.probabilities.sum()):
                raise FloatingPointError("the policy stopped being finite")
        sample_rows(new.probabilities, generator.random(len(deciding)), new.choice)
        uniforms = generator.random(len(tables))
        act(tables, deciding, new.choice, self._choices, uniforms, self._actions)

    def _keep(self, source: Decisions, latest: Array) -> None:
        """Leave in the buffer only the rows of `source` that `latest` points to."""
        is_waiting = latest != NO_ROW
        rows = latest[is_waiting]
        self._size = len(rows)
        for column, values in zip(self._buffer, source, strict=True):
            column[: self._size] = values.take(rows, axis=0)
        self._latest[:] = NO_ROW
        self._latest[is_waiting] = np.arange(self._size)
        self._buffer.waiting[: self._size] = NO_ROW
