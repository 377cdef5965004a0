"""The learners at their tables: gather a batch, let each learn from it, and keep the count."""

import functools
import math
import time
from collections.abc import Mapping

import numpy as np

from ..agents.neural.checkpoint import Checkpoint
from ..agents.neural.network import isolated_torch
from .config.memory import require_memory
from .config.resolved import Config
from .league import Stage
from .learner import Learner
from .machine.distributed import Ranks
from .machine.hardware import Threads, device_named, is_compiled, threads_for
from .rollout.collector import Collector
from .rollout.decisions import Decisions
from .rollout.rollout import Tally
from .storage.older_runs import in_todays_layout
from .storage.states import prefixed, under

# Independent random streams of one seed.
_WEIGHTS, _DEALS, _ACTIONS, _EVALUATION, _USERS, _LEARNING = range(6)


class Trainer:
    """`starts` has the checkpoints that learners begin from, by their names."""

    def __init__(
        self, config: Config, starts: Mapping[str, Checkpoint], ranks: Ranks | None = None
    ) -> None:
        self._ticked = time.monotonic()
        self.config, self.settings = config, config.settings
        self.ranks = ranks = ranks or Ranks(device_named(config.settings.device))
        self.steps = self.updates = 0
        self.latest_curves: dict[str, float] = {}
        """Of the first learner's latest update, which in a league need not be the last."""
        self.seconds = self._clock = self._evaluating = self._reserved = 0.0
        self._plan = plan = config.seating_plan()
        self.task = task = config.task(plan)
        self._threads = threads = Threads(threads_for(self.settings))
        self.learners = [
            Learner(name, config, task, plan.context, ranks, threads) for name in config.names
        ]
        require_memory(task, [(each.widths, each.settings) for each in self.learners])
        stage = config.stage(0.0)
        for index, learner in enumerate(self.learners):
            self._begin(index, stage, starts.get(learner.name), _WEIGHTS, *[index] * bool(index))
        self._is_thread_safe = all(each.algorithm.is_thread_safe for each in self.learners)
        self._parts = min(threads.count, plan.tables)
        if task.runs_users_code or not self._is_thread_safe:
            self._parts = 1
        lineups, deals = config.table_lineups(plan, stage), self._seed(_DEALS, ranks.rank)
        self.collector = Collector(
            task, plan, self.learners, lineups, deals, self.settings.batch, self._parts
        )

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        steps, minutes = self.settings.steps, self.settings.minutes or math.inf
        return min(self.steps / steps if steps else self._clock / (60 * minutes), 1.0)

    def iterate(self) -> dict[str, float]:
        """Gather one batch and learn from it. Returns curves to log, by name."""
        began, ranks = time.monotonic(), self.ranks
        stage = self.config.stage(self.progress)
        self._enter(stage)
        # PyTorch's own threads spin while they wait, so it has them only when asked to.
        asked = 1 if self._is_compiled else self.settings.threads or 1
        with isolated_torch(asked, self._seed(_USERS, ranks.rank, self.updates)):
            with isolated_torch(asked if self._parts == 1 else 1), np.errstate(all="ignore"):
                batches, tally = self.collect(stage)
            with np.errstate(all="ignore"):
                learned = self._learn(stage, batches)
        is_broken = not all(learner.is_finite(curves) for learner, curves in learned.items())
        times = np.array([time.monotonic() - began, self._tick()]) * ranks.is_first
        steps, games, truncated, seconds, clock, broken = ranks.sums(
            [tally.steps, tally.games.sum(), tally.truncated, *times, is_broken]
        )
        if broken:
            raise FloatingPointError("the loss stopped being finite")
        self.steps += int(steps)
        self.updates += 1
        self.seconds += float(seconds)
        self._clock += float(clock)
        self.latest_curves = learned.get(self.learners[0], self.latest_curves)
        curves = self._named(learned) | self._lineup_curves(tally)
        if games:
            curves |= {"game/length": steps / games, "game/truncated": truncated / games}
        return curves | {"speed/steps_per_second": steps / float(seconds)}

    def collect(self, stage: Stage) -> tuple[list[Decisions], Tally]:
        """Each learner's next batch."""
        rank, first = self.ranks.rank, self.learners[0]
        generator = np.random.default_rng(self._seed(_ACTIONS, rank, self.updates))
        for index, learner in enumerate(self.learners):
            own = np.random.default_rng(self._seed(_LEARNING, rank, self.updates, index))
            learner.algorithm.generator = generator if learner is first else own
        left = ((self.settings.steps or math.inf) - self.steps) / self.ranks.count
        lineups = self.config.table_lineups(self._plan, stage)
        return self.collector.collect(lineups, generator, left, self._threads)

    def evaluate(self) -> dict[str, float]:
        began, games, results = time.monotonic(), self.settings.evaluation_games, {}
        with np.errstate(all="ignore"):
            for learner in self.kept:
                policy = learner.policy(learner.checkpoint(self.steps))
                results[learner] = self.task.evaluate(policy, games, self._seed(_EVALUATION))
        self._evaluating = time.monotonic() - began
        return self._named(results)

    @property
    def kept(self) -> list[Learner]:
        """The learners that the run is for, and saves as agents: not a league's exploiters."""
        return self.learners[: len(self.config.learners) or 1]

    def agents(self) -> dict[str, Checkpoint]:
        """By their folders within the run's, which itself stands for the first."""
        each = {learner.name: learner.checkpoint(self.steps) for learner in self.kept}
        return {".": each[self.kept[0].name]} | (each if self.config.learners else {})

    def snapshot(self) -> Checkpoint:
        """All that `restore` needs. Every rank must call this together."""
        own = prefixed("tables", self.collector.arrays())
        for learner in self.learners:
            own |= prefixed(f"learners/{learner.name}", learner.state())
        first, *others = self.ranks.gather(own)
        arrays = dict(first)
        for rank, theirs in enumerate(others, 1):
            differs = {k: v for k, v in theirs.items() if not np.array_equal(v, first.get(k, ()))}
            arrays |= prefixed(f"rank{rank}", differs)
        header = self.learners[0].header(self.steps)
        header.progress.update(
            updates=self.updates,
            seconds=self.seconds,
            clock=self._clock,
            ranks=self.ranks.count,
            config=self.config.as_toml(),
            lives=[learner.life for learner in self.learners],
            opponents=self.task.opponent_checksums,
            objects=self._plan.objects,
            curves=self.latest_curves,
        )
        return Checkpoint(header, arrays)

    def restore(self, saved: Checkpoint) -> None:
        progress, checksums = saved.header.progress, self.task.opponent_checksums
        if progress["ranks"] != self.ranks.count:
            raise ValueError(
                f"the run was made by {progress['ranks']} processes, "
                f"and cannot be resumed by {self.ranks.count}"
            )
        for name, checksum in progress.get("opponents", {}).items():
            if checksums.get(name, checksum) != checksum:
                raise ValueError(f"the run cannot be resumed: its opponent {name} has changed")
        for name in set(progress.get("objects", ())) - set(self._plan.objects):
            raise ValueError(f"the opponent {name} was given as an object; give it again to resume")
        self.steps, self.latest_curves = saved.header.steps, progress.get("curves", {})
        self.updates, self.seconds = progress["updates"], progress["seconds"]
        self._clock = progress.get("clock", self.seconds)
        if "lives" in progress:
            arrays = saved.arrays | saved.group(f"rank{self.ranks.rank}")
        else:
            arrays = in_todays_layout(saved, self.learners[0], self.ranks.rank)
        stage = self.config.stage(self.progress)
        for index, life in enumerate(progress.get("lives", [0])):
            learner = self.learners[index]
            if life:
                self._begin(index, stage, None, _WEIGHTS)
            learner.life = life
            with isolated_torch():
                learner.restore(under(f"learners/{learner.name}", arrays))
        self.collector.restore(under("tables", arrays))

    @property
    def _is_compiled(self) -> bool:
        return all(
            is_compiled(each.algorithm.played()) and not each.settings.loss
            for each in self.learners
        )

    def _enter(self, stage: Stage) -> None:
        for index, (learner, role) in enumerate(zip(self.learners, stage.roles, strict=True)):
            if learner.life != role.life:
                start, last = self.learners[0].checkpoint(self.steps), learner.algorithm
                # The agent keeps what a user's loss trained. An exploiter keeps its critic,
                # which knows where the agent is weak, so that the newcomer learns sooner.
                kept = "heads" if not index else "critic" if learner.life else None
                self._begin(index, stage, start, _WEIGHTS, index, role.life)
                if state := {k: v for k, v in last.state().items() if kept in k.split("/")}:
                    with isolated_torch():
                        learner.algorithm.restore(state)
            learner.algorithm.settings = role.settings

    def _begin(self, index: int, stage: Stage, start: Checkpoint | None, *stream: int) -> None:
        learner, role = self.learners[index], stage.roles[index]
        with isolated_torch(seed=self._seed(_USERS, *stream[1:])):
            learner.begin(role.settings, self._seed(*stream), start)
        # An exploiter that is there from the start has yet to copy the agent.
        learner.life = role.life if start or not index else 0

    def _learn(self, stage: Stage, batches: list[Decisions]) -> dict[Learner, dict[str, float]]:
        # Ranks step together, so a learner that has nothing to learn from on one waits on all.
        idle = self.ranks.sums([not len(batch.finished()) for batch in batches])
        jobs = {
            learner: functools.partial(learner.learn, batch, role.progress)
            for learner, batch, role, is_idle in zip(
                self.learners, batches, stage.roles, idle, strict=True
            )
            if role.learns and not is_idle
        }
        # Users' code draws on PyTorch's one generator, in an order that threads would not keep.
        is_parallel = self._is_thread_safe and self._is_compiled
        threads = self.ranks.in_step(self._threads) if is_parallel else Threads(1)
        return dict(zip(jobs, threads.run(list(jobs.values())), strict=True))

    def _named(self, results: Mapping[Learner, dict[str, float]]) -> dict[str, float]:
        """The first learner's curves stand alone, and each of several has its own besides."""
        curves = dict(results.get(self.learners[0], {}))
        for learner, own in results.items():
            if len(self.config.learners) > 1 or learner is not self.learners[0]:
                curves |= {f"learners/{learner.name}/{name}": each for name, each in own.items()}
        return curves

    def _lineup_curves(self, tally: Tally) -> dict[str, float]:
        """The mean return of each named seat, unless one learner plays itself."""
        return {
            f"lineups/{number}. {lineup.name}/seat {place}": returns[place] / games
            for number, (lineup, games, returns) in enumerate(
                zip(self._plan.lineups, tally.games, tally.returns.tolist(), strict=True)
            )
            for place in range(len(lineup.single_seats))
            if games and (len(set(lineup.named_seats)) > 1 or lineup.teams)
        }

    def _tick(self) -> float:
        """Seconds since the last tick. The time for a last evaluation is counted in advance."""
        before = self._ticked + self._reserved
        self._ticked, self._reserved = time.monotonic(), self._evaluating
        return max(self._ticked + self._reserved - before, 0)

    def _seed(self, *purpose: int) -> int:
        sequence = np.random.SeedSequence(self.settings.seed, spawn_key=purpose)
        return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(1))
