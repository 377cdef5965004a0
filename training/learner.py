"""All that a run has learned and must keep: networks, optimiser, tables and counters."""

import copy
import math
import time
from collections.abc import Sequence

import numpy as np
import torch

from ..agents.contract import Agent
from ..agents.neural.checkpoint import Checkpoint, Header, layout_name, network_arrays
from ..agents.neural.encoding import encoding_for
from ..agents.neural.network import Perceptron, blank_perceptron
from ..agents.neural.policy import NetworkPolicy
from ..common.arrays import Array
from .distributed import Ranks, precision_named, torch_threads
from .ppo import Networks, move_toward, update
from .rollout import Rollout
from .settings import Settings
from .soap import Soap
from .tasks.task import Task

# Networks this small gain nothing from more.
_MOST_CPU_THREADS = 4
# Independent random streams of one seed.
_WEIGHTS, _DEALS, _ACTIONS, _EVALUATION = range(4)
# In a checkpoint "policy" is the one to play, which is the average.
_SAVED_AS = ("learner", "critic", "magnet", "policy")


class Learner:
    def __init__(
        self,
        task: Task,
        settings: Settings,
        ranks: Ranks,
        opponents: Sequence[Agent] = (),
        start: Checkpoint | None = None,
    ) -> None:
        self.task, self.settings, self.ranks = task, settings, ranks
        self.steps = self.updates = 0
        self.seconds = 0.0
        name = start.header.encoding if start else settings.encoding
        self._encoding = encoding_for(name, task.name, task.observation_size, task.actions)
        most = _MOST_CPU_THREADS if ranks.device.type == "cpu" else math.inf
        self._threads = settings.threads or int(min(torch.get_num_threads(), most))
        deals = self._seed(_DEALS, ranks.rank)
        self._rollout = Rollout(
            task, self._encoding, settings, opponents, deals, self._threads, ranks.device
        )
        policy, critic = (network.to(ranks.device) for network in self._first_networks(start))
        policy.precision = critic.precision = precision_named(settings.precision, ranks.device)
        self.networks = Networks(policy, critic, copy.deepcopy(policy), copy.deepcopy(policy))
        self._weights = [*policy.parameters(), *critic.parameters()]
        self._optimiser = (
            Soap([*policy.layers, *critic.layers])
            if settings.optimiser == "soap"
            else torch.optim.Adam(self._weights, fused=True)
        )

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        steps, minutes = self.settings.steps, self.settings.minutes or math.inf
        return min(self.steps / steps if steps else self.seconds / (60 * minutes), 1.0)

    def iterate(self) -> dict[str, float]:
        """Gather one batch and learn from it. Returns curves to log, by name."""
        began, settings, ranks = time.perf_counter(), self.settings, self.ranks
        generator = np.random.default_rng(self._seed(_ACTIONS, ranks.rank, self.updates))
        left = ((settings.steps or math.inf) - self.steps) / ranks.count
        with torch_threads(self._threads):
            decisions, *counts = self._rollout.gather(self.networks.policy, generator, left)
            curves = update(
                self.networks, self._optimiser, decisions, settings, self.progress, generator, ranks
            )
        is_broken = not (
            all(map(math.isfinite, curves.values()))
            and all(weight.isfinite().all() for weight in self._weights)
        )
        took = (time.perf_counter() - began) / ranks.count
        steps, games, truncated, seconds, broken = ranks.sums([*counts, took, is_broken])
        if broken:
            raise FloatingPointError(f"the loss stopped being finite after {self.steps:,} steps")
        rate = 1 / (1 + settings.averaging * self.updates)
        move_toward(self.networks.average, self.networks.policy, rate)
        self.steps += int(steps)
        self.updates += 1
        self.seconds += seconds
        if games:
            curves |= {"game/length": steps / games, "game/truncated": truncated / games}
        return curves | {"speed/steps_per_second": steps / seconds}

    def policy(self, greedy: bool = False) -> NetworkPolicy:
        """A frozen copy of the agent as it stands."""
        return NetworkPolicy(self.agent(), self.task.observation_size, self.task.actions, greedy)

    def evaluate(self) -> dict[str, float]:
        with torch_threads(1):
            games = self.settings.evaluation_games
            return self.task.evaluate(self.policy(), games, self._seed(_EVALUATION))

    def agent(self) -> Checkpoint:
        """The averaged policy, and the critic for training that starts from it."""
        arrays = network_arrays("policy", self.networks.average)
        return Checkpoint(self._header(), arrays | network_arrays("critic", self.networks.critic))

    def snapshot(self) -> Checkpoint:
        """All that `restore` needs. Every rank must call this together."""
        arrays: dict[str, Array] = {}
        for network, name in zip(self.networks, _SAVED_AS, strict=True):
            arrays |= network_arrays(name, network)
        for index, moments in self._optimiser.state_dict()["state"].items():
            for name, tensor in moments.items():
                arrays[f"optimiser{index}/{name}"] = tensor.cpu().numpy().copy()
        for rank, tables in enumerate(self.ranks.gather(self._rollout.arrays())):
            arrays |= {f"rank{rank}/{name}": array for name, array in tables.items()}
        header = self._header(updates=self.updates, seconds=self.seconds, ranks=self.ranks.count)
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
        for network, name in zip(self.networks, _SAVED_AS, strict=True):
            network.load_state_dict(saved.network(name).state_dict())
        moments = {
            index: {name: torch.tensor(array) for name, array in group.items()}
            for index in range(len(self._weights))
            if (group := saved.group(f"optimiser{index}"))
        }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        self._rollout.restore(saved.group(f"rank{self.ranks.rank}"))

    def _first_networks(self, start: Checkpoint | None) -> tuple[Perceptron, Perceptron]:
        settings, encoding = self.settings, self._encoding
        generator = torch.Generator().manual_seed(self._seed(_WEIGHTS))
        seen_by_critic = encoding.features + self.task.privileged * settings.critic_sees_cards
        policy = blank_perceptron(encoding.features, settings.hidden, encoding.choices)
        critic = blank_perceptron(seen_by_critic, settings.critic_hidden, encoding.choices)
        with torch_threads(1):
            policy.initialise(generator, self.task.first_logits)
            critic.initialise(generator)
        if start is None:
            return policy, critic
        old_critic = start.network("critic")
        return start.network("policy"), old_critic if old_critic.inputs == critic.inputs else critic

    def _header(self, **progress: float) -> Header:
        name = self.task.name
        encoding = self._encoding.name
        return Header(name, layout_name(name), encoding, self.task.rules, self.steps, progress)

    def _seed(self, *purpose: int) -> int:
        sequence = np.random.SeedSequence(self.settings.seed, spawn_key=purpose)
        return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(1))
