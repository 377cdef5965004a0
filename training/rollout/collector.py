"""Gathers a batch, with a part of the tables on each thread."""

import functools
from collections.abc import Sequence

import numpy as np

from ...common.arrays import Array
from ..config.lineups import SeatingPlan
from ..learner import Learner
from ..machine.hardware import Threads
from ..tasks.task import Task
from .accounts import NO_ROW
from .decisions import Decisions, capacity
from .rollout import Rollout, Tally


class Collector:
    def __init__(
        self,
        task: Task,
        plan: SeatingPlan,
        learners: Sequence[Learner],
        lineups: Array,
        seed: int,
        batch: int,
        parts: int,
    ) -> None:
        """`lineups` says who sits at each table to begin with."""
        self._plan, self._learners = plan, learners
        # Rules, line-ups and start states go by a table's number, and each part needs all kinds.
        mixed = np.random.default_rng(0).permutation(plan.tables)
        own_batch = -(-batch // parts)
        shares = [*map(np.sort, np.array_split(mixed, parts))]
        rows = capacity(own_batch, len(shares[0]), task.players)
        # The first part's buffers have room for the others' rows, which join them there.
        self.rollouts = [
            Rollout(task, plan, learners, numbers, lineups[numbers], seed, own_batch, rows * room)
            for numbers, room in zip(shares, [parts, *[1] * (parts - 1)], strict=True)
        ]

    def collect(
        self, lineups: Array, generator: np.random.Generator, most_steps: float, threads: Threads
    ) -> tuple[list[Decisions], Tally]:
        """Each learner's decisions, and what was played."""
        generators, jobs = [generator, *generator.spawn(len(self.rollouts) - 1)], []
        for rollout, own in zip(self.rollouts, generators, strict=True):
            rollout.next_lineups = lineups[rollout.numbers]
            steps = most_steps * (len(rollout.numbers) / self._plan.tables)
            jobs.append(functools.partial(rollout.gather, own, steps))
        tally = Tally._make(map(sum, zip(*threads.run(jobs), strict=True)))
        return self._joined(threads), tally

    def _joined(self, threads: Threads) -> list[Decisions]:
        first, *others = self.rollouts
        jobs, batches = [], []
        for index, (buffer, own) in enumerate(zip(first.buffers, first.decisions, strict=True)):
            size = len(own)
            for part in (rollout.decisions[index] for rollout in others):
                jobs.append(functools.partial(_copy, part, buffer, size))
                size += len(part)
            batches.append(buffer[:size])
        threads.run(jobs)
        return batches

    def arrays(self) -> dict[str, Array]:
        """In the order of the tables' numbers, so that any number of threads can go on."""
        tables, pending = zip(*(rollout.state() for rollout in self.rollouts), strict=True)
        arrays = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
        numbers = np.concatenate([rollout.numbers for rollout in self.rollouts])
        is_waiting = arrays["latest"] != NO_ROW
        owners = self._plan.seats(numbers, arrays["lineups"]).learner
        for index in range(len(self._learners)):
            # Each part keeps its pending rows in the order of its tables and seats.
            own = is_waiting & (owners == index)
            arrays["latest"][own] = np.arange(np.count_nonzero(own))
        arrays = {name: array[np.argsort(numbers)] for name, array in arrays.items()}
        for learner, *parts in zip(self._learners, *pending, strict=True):
            for name in parts[0].columns():
                columns = [part.columns()[name] for part in parts]
                if 0 not in columns[0].shape[1:]:
                    arrays[f"pending/{learner.name}/{name}"] = np.concatenate(columns)
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        if len(arrays["latest"]) != self._plan.tables:
            raise ValueError(f"tables was {len(arrays['latest'])} and is now {self._plan.tables}")
        pending = []
        for learner in self._learners:
            prefix = f"pending/{learner.name}/"
            pending.append(learner.empty_decisions(len(arrays[f"{prefix}choice"])))
            for name, column in pending[-1].columns().items():
                # Older runs lack some columns, and the privileged features of a blind critic.
                if (saved := arrays.get(prefix + name)) is not None:
                    column[tuple(map(slice, saved.shape))] = saved
        tables = {
            name: np.broadcast_to(array, (self._plan.tables, *array.shape[1:]))
            for name, array in arrays.items()
            if not name.startswith("pending/")
        }
        for rollout in self.rollouts:
            rollout.restore({name: each[rollout.numbers] for name, each in tables.items()}, pending)


def _copy(part: Decisions, out: Decisions, first: int) -> None:
    out[first : first + len(part)] = part
    out.following[first : first + len(part)] += first * (part.following >= 0)
