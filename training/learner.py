"""All that a run has learned and must keep: networks, optimisers, tables and counters."""

import copy
import math
import time
from typing import NamedTuple

import numpy as np
import torch

from ..agents.neural.building import new_policy
from ..agents.neural.checkpoint import (
    BUILT_IN_NETWORKS,
    Checkpoint,
    Header,
    layout_name,
    network_arrays,
)
from ..agents.neural.encoding import encoding_for
from ..agents.neural.network import Network, Perceptron, blank_perceptron, load_arrays, own_switches
from ..agents.neural.policy import NetworkPolicy
from ..common.arrays import Array
from .collector import Collector, forward_of
from .config import Config
from .distributed import Ranks
from .hardware import device_named, is_narrow, precision_for, threads_for
from .memory import require_room, widths_for
from .ppo import Updater, move_toward
from .starting import load_start, shaped_like, starting_point

# Independent random streams of one seed.
_WEIGHTS, _DEALS, _ACTIONS, _EVALUATION, _USERS = range(5)
# In a checkpoint "policy" is the one to play, which is the average.
_SAVED_AS = ("learner", "critic", "magnet", "policy")
_LARGEST = float(np.finfo(np.float32).max)


class Networks(NamedTuple):
    policy: Network
    critic: Perceptron
    magnet: Network
    average: Network


class Learner:
    """`start` stands in for the setting `start_from`."""

    def __init__(
        self, config: Config, start: Checkpoint | None = None, ranks: Ranks | None = None
    ) -> None:
        self._ticked = time.monotonic()
        start = start or starting_point(config)
        self.config = config = shaped_like(start, config)
        self.task, self.settings = task, settings = config.task(), config.settings
        self.ranks = ranks = ranks or Ranks(device_named(settings.device))
        self.steps = self.updates = 0
        self.seconds = self._clock = self._evaluating = self._reserved = 0.0
        self._encoding = encoding_for(
            settings.encoding, task.name, task.observation_size, task.actions
        )
        self._widths = widths = widths_for(task, self._encoding, settings)
        require_room(task, widths, settings)
        self._threads = threads_for(settings)
        precision = precision_for(settings, ranks.device)
        self._is_compiled = (
            ranks.device.type == "cpu" and precision == torch.float32 and is_narrow(settings)
        )
        with own_switches(seed=self._seed(_USERS)):
            policy, critic = self._first_networks(start, precision)
            self.networks = Networks(policy, critic, copy.deepcopy(policy), copy.deepcopy(policy))
            self._updater = Updater(
                policy, critic, settings, widths, ranks, config.part("loss"), self._is_compiled
            )
        is_alone = task.runs_users_code or settings.network not in BUILT_IN_NETWORKS
        self._shares = 1 if is_alone else min(self._threads, settings.tables)
        deals = self._seed(_DEALS, ranks.rank)
        self._collector = Collector(task, self._encoding, widths, settings, deals, self._shares)

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        steps, minutes = self.settings.steps, self.settings.minutes or math.inf
        return min(self.steps / steps if steps else self._clock / (60 * minutes), 1.0)

    def iterate(self) -> dict[str, float]:
        """Gather one batch and learn from it. Returns curves to log, by name."""
        began, settings, ranks = time.monotonic(), self.settings, self.ranks
        generator = np.random.default_rng(self._seed(_ACTIONS, ranks.rank, self.updates))
        left = ((settings.steps or math.inf) - self.steps) / ranks.count
        # PyTorch's own threads spin while they wait, so it has them only when asked to.
        asked = 1 if self._updater.is_compiled else settings.threads or 1
        seed = self._seed(_USERS, ranks.rank, self.updates)
        with own_switches(asked, seed), np.errstate(all="ignore"):
            with own_switches(asked if self._shares == 1 else 1):
                forwards = [forward_of(each, self._is_compiled) for each in self.networks[:3]]
                batch, played = self._collector.collect(forwards, generator, left)
            curves = self._updater.update(*batch, self.progress, generator, self._threads)
            is_whole = all(abs(value) < _LARGEST for value in curves.values()) and all(
                weight.isfinite().all()
                for each in self.networks[:2]
                for weight in each.parameters()
            )
            policy, _, magnet, average = self.networks
            move_toward(magnet, policy, settings.magnet_rate)
            move_toward(average, policy, 1 / (1 + settings.averaging * self.updates))
        times = np.array([time.monotonic() - began, self._tick()]) * ranks.is_first
        steps, games, truncated, seconds, clock, broken = ranks.sums(
            [*played, *times, not is_whole]
        )
        if broken:
            raise FloatingPointError("the loss stopped being finite")
        self.steps += int(steps)
        self.updates += 1
        self.seconds += float(seconds)
        self._clock += float(clock)
        if games:
            curves |= {"game/length": steps / games, "game/truncated": truncated / games}
        return curves | {"speed/steps_per_second": steps / float(seconds)}

    def policy(self, greedy: bool = False) -> NetworkPolicy:
        """A frozen copy of the agent as it stands."""
        sizes = self.task.observation_size, self.task.actions
        return NetworkPolicy(self.agent(greedy), *sizes, network=self.config.part("network"))

    def evaluate(self) -> dict[str, float]:
        began, games = time.monotonic(), self.settings.evaluation_games
        with np.errstate(all="ignore"):
            curves = self.task.evaluate(self.policy(), games, self._seed(_EVALUATION))
        self._evaluating = time.monotonic() - began
        return curves

    def agent(self, greedy: bool = False) -> Checkpoint:
        """The averaged policy, and the critic for training that starts from it."""
        arrays = network_arrays("policy", self.networks.average)
        arrays |= network_arrays("critic", self.networks.critic)
        return Checkpoint(self._header(greedy), arrays)

    def snapshot(self) -> Checkpoint:
        """All that `restore` needs. Every rank must call this together."""
        arrays: dict[str, Array] = self._updater.arrays()
        for network, name in zip(self.networks, _SAVED_AS, strict=True):
            arrays |= network_arrays(name, network)
        for rank, tables in enumerate(self.ranks.gather(self._collector.arrays())):
            arrays |= {f"rank{rank}/{name}": array for name, array in tables.items()}
        header = self._header()
        header.progress.update(
            updates=self.updates,
            seconds=self.seconds,
            clock=self._clock,
            ranks=self.ranks.count,
            config=self.config.as_toml(),
        )
        return Checkpoint(header, arrays)

    def restore(self, saved: Checkpoint) -> None:
        progress = saved.header.progress
        if progress["ranks"] != self.ranks.count:
            raise ValueError(
                f"the run was made by {progress['ranks']} processes, "
                f"and cannot be resumed by {self.ranks.count}"
            )
        self.steps = saved.header.steps
        self.updates, self.seconds = progress["updates"], progress["seconds"]
        self._clock = progress.get("clock", self.seconds)
        with own_switches():
            for network, name in zip(self.networks, _SAVED_AS, strict=True):
                load_arrays(network, saved.group(name))
            self._updater.restore(saved.group)
        self._collector.restore(saved.group(f"rank{self.ranks.rank}"))

    def _tick(self) -> float:
        """Seconds since the last tick. The time for a last evaluation is counted in advance."""
        before = self._ticked + self._reserved
        self._ticked, self._reserved = time.monotonic(), self._evaluating
        return max(self._ticked + self._reserved - before, 0)

    def _first_networks(
        self, start: Checkpoint | None, precision: torch.dtype
    ) -> tuple[Network, Perceptron]:
        settings, widths, first_logits = self.settings, self._widths, self.task.first_logits
        generator = torch.Generator().manual_seed(self._seed(_WEIGHTS))
        users_class = self.config.part("network")
        policy = new_policy(self._header(), self._encoding, users_class, generator, first_logits)
        seen_by_critic = widths.public + widths.privileged * settings.critic_sees_cards
        critic = blank_perceptron(seen_by_critic, settings.critic_hidden, widths.choices)
        critic.initialise(generator)
        if start:
            load_start(start, policy, critic, widths)
        for network in (policy, critic):
            self.ranks.follow_first(network.to(self.ranks.device).eval())
            if isinstance(network, Perceptron):
                network.precision = precision
        return policy, critic

    def _header(self, greedy: bool = False) -> Header:
        name, settings = self.task.name, self.settings
        return Header(
            game=name,
            layout=layout_name(name),
            encoding=self._encoding.name,
            rules=self.task.rules,
            steps=self.steps,
            network=settings.network,
            hidden=list(settings.hidden),
            history=settings.history,
            greedy=greedy,
        )

    def _seed(self, *purpose: int) -> int:
        sequence = np.random.SeedSequence(self.settings.seed, spawn_key=purpose)
        return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(1))
