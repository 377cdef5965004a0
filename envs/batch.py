"""Many tables stepped together, each dealt again as soon as its game ends."""

import functools
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import Array
from ..common.options import whole_number
from .core.game import GameRules
from .core.tables import Tables

MAX_THREADS = 256


class Step(NamedTuple):
    """One row for each table. The next `step` or `reset` reuses these arrays."""

    observation: Array
    action_mask: Array
    seat: Array
    rewards: Array
    terminated: Array
    truncated: Array


class Batch:
    """Plays `tables` games at once. The results do not depend on `threads`."""

    def __init__(
        self, rules: GameRules, tables: int, seed: int | None = None, threads: int = 1
    ) -> None:
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._tables = Tables(rules, tables, seed)
        self.rules = rules
        self.tables = tables = len(self._tables.states)
        game = self._tables.game
        self.action_names = game.action_names(rules)
        self._dealt = False
        self._step = Step(
            observation=np.zeros((tables, game.observation_size), np.float32),
            action_mask=np.zeros((tables, game.actions), np.int8),
            seat=np.zeros(tables, np.int64),
            rewards=np.zeros((tables, rules.players), np.float32),
            terminated=np.zeros(tables, np.bool_),
            truncated=np.zeros(tables, np.bool_),
        )
        edges = np.linspace(0, tables, min(self.threads, tables) + 1, dtype=int).tolist()
        self._parts = list(itertools.starmap(slice, itertools.pairwise(edges)))

    def reset(self, seed: int | None = None) -> Step:
        """Deal every table its next game or, given a seed, that seed's first."""
        if seed is not None:
            self._tables.reseed(seed)
        self._tables.start(self._tables.all_rows)
        self._dealt = True
        return self._observe_afresh()

    def step(self, actions: Any) -> Step:
        """Play one action at each table. If any is illegal, no table changes."""
        self._require_deal()
        tables, step = self._tables, self._step
        checked = tables.checked(tables.all_rows, actions)
        columns = (tables.states, checked, tables.game.records(step.observation), *step[1:])
        loop = tables.game.loops.step
        own, *others = ([column[part] for column in columns] for part in self._parts)
        jobs = [_pool(os.getpid()).submit(loop, *part) for part in others]
        loop(*own)
        for job in jobs:
            job.result()
        return step

    def state(self) -> Array:
        """Everything at every table, hidden cards too, as `env.state()` gives it."""
        self._require_deal()
        return self._tables.full_states()

    def _observe_afresh(self) -> Step:
        tables, step = self._tables, self._step
        step.seat[:] = tables.states["seat"]
        records = tables.game.records(step.observation)
        tables.game.loops.observe(
            tables.states, tables.all_rows, step.seat, records, step.action_mask
        )
        for result in (step.rewards, step.terminated, step.truncated):
            result.fill(0)
        return step

    def _require_deal(self) -> None:
        if not self._dealt:
            raise RuntimeError("call reset() before using the batch")


@functools.cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="jugurk")
