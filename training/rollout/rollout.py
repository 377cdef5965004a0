"""One thread's tables, which play on from one batch to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.contract import sample_rows
from ...agents.neural.encoding import CHOICE_TYPE
from ...agents.neural.perceptron import softmax
from ...common.arrays import Array
from ...common.compiler import kernel
from ..config.lineups import SeatingPlan
from ..learner import Learner
from ..storage.states import prefixed, under
from ..tasks.task import Task
from .accounts import NO_ROW, Accounts, Outcomes, link, pass_on, pay_teams, settle
from .decisions import GAME_OVER, PENDING, Decisions

# Under some options nearly every move is forced; an update must still come.
_MAX_MOVES_A_DECISION = 50


class Tally(NamedTuple):
    """What was played for one batch."""

    steps: int
    games: Array
    """That ended, in each line-up."""
    truncated: int
    returns: Array
    """[line-ups, seats]: the sum of the game's own rewards."""


class Rollout:
    """Fills a buffer for each learner.

    A decision whose outcome is not known when a batch is full is carried into the next, so
    every decision is learned from once, and none is dropped for how it turned out.
    """

    def __init__(
        self,
        task: Task,
        plan: SeatingPlan,
        learners: Sequence[Learner],
        numbers: Array,
        lineups: Array,
        seed: int,
        batch: int,
        rows: int,
    ) -> None:
        """`numbers` are these tables' among the run's, and `lineups` says who sits at each."""
        self._plan, self._learners, self._batch = plan, learners, batch
        self.numbers, count = numbers, len(numbers)
        self.tables = task.tables(numbers, seed)
        self.next_lineups = lineups
        """A table takes its new line-up when its series ends."""
        self._lineups = lineups.copy()
        self._seats = plan.seats(numbers, lineups)
        self._games = np.zeros(count, np.int64)
        self._rows = np.arange(count)
        self._accounts = Accounts.empty(count, task.players)
        self.buffers = [each.empty_decisions(rows) for each in learners]
        self._outcomes = [*map(Outcomes.of, self.buffers)]
        self._sizes = [0] * len(learners)
        self._choices = np.zeros((count, task.actions), CHOICE_TYPE)
        self._actions = np.zeros(count, np.int64)
        self._deal(self._rows)

    @property
    def decisions(self) -> list[Decisions]:
        return [buffer[:size] for buffer, size in zip(self.buffers, self._sizes, strict=True)]

    def gather(self, generator: np.random.Generator, most_steps: float) -> Tally:
        """Play until the batch is full, or `most_steps` are played."""
        self._carry(self.buffers)
        for learner, carried in zip(self._learners, self.decisions, strict=True):
            if len(carried):
                learner.appraise(carried)
        self.tables.reseed(generator)
        full = sum(self._sizes) + self._batch
        most_steps = min(most_steps, self._batch * _MAX_MOVES_A_DECISION)
        steps = truncated = 0
        games = np.zeros(len(self._plan.lineups), np.int64)
        returns = np.zeros((len(games), self._accounts.latest.shape[1]))
        while sum(self._sizes) < full and steps < most_steps:
            movers = self._seats.learner[self._rows, self.tables.seats]
            for index in range(len(self._learners)):
                if len(tables := np.flatnonzero(movers == index)):
                    self._choose(index, tables, generator)
            outcome = self.tables.step(self._actions)
            pay_teams(self._accounts, outcome.rewards, self._seats.team)
            for index, bonus in outcome.bonuses.items():
                self._accounts.reward[:] += bonus * (self._seats.learner == index)
            _add_up(*outcome[:2], self._lineups, self._seats.place, returns, games)
            self._go_on_after(np.flatnonzero(outcome.ended))
            steps += len(movers)
            truncated += int(np.count_nonzero(outcome.truncated))
        self._settle(self._rows, PENDING)
        return Tally(steps, games, truncated, returns)

    def state(self) -> tuple[dict[str, Array], list[Decisions]]:
        """Arrays with a row for each table, and each learner's pending decisions."""
        self._carry(self.buffers)
        own = {"latest": self._accounts.latest, "lineups": self._lineups, "games": self._games}
        return own | prefixed("states", self.tables.arrays()), self.decisions

    def restore(self, arrays: dict[str, Array], pending: Sequence[Decisions]) -> None:
        # Older runs have neither, and keep what a new run has.
        self._lineups[:] = arrays.get("lineups", self._lineups)
        self._games[:] = arrays.get("games", self._games)
        self._seats = self._plan.seats(self.numbers, self._lineups)
        self._accounts.latest[:] = arrays["latest"]
        tables = under("states", arrays)
        lost = self.tables.restore(tables, self._seats.agent)
        self._accounts.latest[lost] = NO_ROW
        self._games[lost] += -self._games[lost] % self._plan.series
        self._deal(lost)
        self._carry(pending)

    def _choose(self, index: int, tables: Array, generator: np.random.Generator) -> None:
        """Have one learner choose its actions at these tables."""
        learner, first, seats = self._learners[index], self._sizes[index], self.tables.seats
        spare = self.buffers[index][first : first + len(tables)]
        deciding = self.tables.describe(tables, learner, spare, self._choices)
        new = spare[: len(deciding)]
        if len(deciding):
            self._sizes[index] += len(deciding)
            link(self._accounts, self._outcomes[index], first, deciding, seats)
            self._label(deciding, new)
            softmax(learner.logits(new), new.available, new.probabilities)
            if np.isnan(new.probabilities.sum()):
                raise FloatingPointError("the policy stopped being finite")
            sample_rows(new.probabilities, generator.random(len(deciding)), new.choice)
            if (amounts := learner.appraise(new)) is not None:
                takers = self._takers(learner, deciding)
                pass_on(self._accounts, amounts, deciding, seats, self._seats.team, takers)
        uniforms = generator.random(len(tables))
        _act(tables, deciding, new.choice, self._choices, uniforms, self._actions)

    def _takers(self, learner: Learner, tables: Array) -> Array:
        """The seats with this learner's algorithm, as bits. Another would misread a transfer."""
        is_alike = [type(each.algorithm) is type(learner.algorithm) for each in self._learners]
        if all(is_alike):
            return np.full(len(tables), -1)
        takes = np.array([*is_alike, False])[self._seats.learner[tables]]
        return np.asarray(takes @ (1 << np.arange(takes.shape[1])))

    def _label(self, tables: Array, out: Decisions) -> None:
        """Note each row's seat and episode, and what its critic is told of the line-up."""
        plan, seats = self._plan, self.tables.seats
        out.seat[:] = seats[tables]
        out.episode[:] = self._games[tables] // plan.series * plan.tables + self.numbers[tables]
        if plan.context:
            _add_context(tables, seats, self._seats.context, self._games, plan.series, out.inputs)

    def _go_on_after(self, ended: Array) -> None:
        """Deal the next game at these tables. Returns run on to the end of a series."""
        self._games[ended] += 1
        over = ended[self._games[ended] % self._plan.series == 0]
        self._settle(over, GAME_OVER)
        if len(changed := over[self._lineups[over] != self.next_lineups[over]]):
            self._lineups[changed] = self.next_lineups[changed]
            new_seats = self._plan.seats(self.numbers[changed], self._lineups[changed])
            for column, values in zip(self._seats, new_seats, strict=True):
                column[changed] = values
            self._accounts.reward[changed] = self._accounts.transfer[changed] = 0
        self._deal(ended)

    def _deal(self, rows: Array) -> None:
        self.tables.deal(rows, self._seats.agent[rows], self._games[rows] % self._plan.series)

    def _settle(self, tables: Array, following: int) -> None:
        for index, outcomes in enumerate(self._outcomes):
            settle(self._accounts, outcomes, tables, self._seats.learner, index, following)

    def _carry(self, sources: Sequence[Decisions]) -> None:
        """Leave in the buffers only those rows of `sources` whose outcomes are pending."""
        latest = self._accounts.latest
        for index, (buffer, source) in enumerate(zip(self.buffers, sources, strict=True)):
            is_waiting = (latest != NO_ROW) & (self._seats.learner == index)
            self._sizes[index] = size = int(np.count_nonzero(is_waiting))
            buffer[:size] = source[latest[is_waiting]]
            latest[is_waiting] = np.arange(size)


@kernel
def _act(
    tables: Array, deciding: Array, chosen: Array, choices: Array, uniforms: Array, actions: Array
) -> None:
    """Draw each table's action evenly from its choice.

    `chosen` goes with `deciding`, and the rest of `tables` had only one choice.
    """
    row = 0
    for index, table in enumerate(tables):
        choice_of, wanted = choices[table], np.int16(-1)
        if row < len(deciding) and deciding[row] == table:
            wanted = np.int16(chosen[row])
            row += 1
        else:
            for action in range(len(choice_of)):
                wanted = max(wanted, choice_of[action])
        members = np.int16(0)
        for action in range(len(choice_of)):
            members = np.int16(members + (choice_of[action] == wanted))
        skip = int(uniforms[index] * members)
        for action in range(len(choice_of)):
            skip -= choice_of[action] == wanted
            if skip < 0:
                actions[table] = action
                break


@kernel
def _add_up(
    rewards: Array, ended: Array, lineups: Array, places: Array, returns: Array, games: Array
) -> None:
    for table, lineup in enumerate(lineups):
        games[lineup] += ended[table]
        for seat in range(rewards.shape[1]):
            if rewards[table, seat] != 0:
                returns[lineup, places[table, seat]] += rewards[table, seat]


@kernel
def _add_context(
    tables: Array, seats: Array, contexts: Array, games: Array, series: int, inputs: Array
) -> None:
    """The last inputs of each row: its seat's context, and how far the series has come."""
    first = inputs.shape[1] - contexts.shape[2] - 1
    for row, table in enumerate(tables):
        for place in range(contexts.shape[2]):
            inputs[row, first + place] = contexts[table, seats[table], place]
        inputs[row, -1] = games[table] % series / series
