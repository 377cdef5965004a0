"""Gathers a batch and estimates its advantages, with a share of the tables on each thread."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ..agents.neural.encoding import Encoding
from ..agents.neural.network import Network, Perceptron, tensors
from ..agents.neural.perceptron import Layers
from ..common.arrays import Array
from .advantages import Estimates, estimate
from .buffer import NO_ROW, PENDING, Decisions, Widths
from .hardware import side_by_side
from .rollout import Played, Rollout, capacity
from .settings import Settings
from .tasks.task import Task

Forward = Callable[[Decisions], Array]
"""For each row, a network's value and then a number for each choice."""

CHUNK = 4096


class Batch(NamedTuple):
    decisions: Decisions
    estimates: Estimates
    finished: Array
    """The rows to learn from."""


class Collector:
    def __init__(
        self,
        task: Task,
        encoding: Encoding,
        widths: Widths,
        settings: Settings,
        seed: int,
        shares: int,
    ) -> None:
        self._settings, self._widths = settings, widths
        # Rules, opponents and start states go by a table's number, and each share needs all kinds.
        mixed = np.random.default_rng(0).permutation(settings.tables)
        self._numbers = [np.sort(numbers) for numbers in np.array_split(mixed, shares)]
        self._batch = -(-settings.batch // shares)
        self._rows = rows = capacity(self._batch, len(self._numbers[0]), task.players)
        self._decisions = Decisions.empty(rows * shares, widths)
        self._estimates = Estimates.empty(rows * shares, widths.choices)
        self._rollouts = [
            Rollout(
                task.games(numbers, seed, encoding, widths),
                self._decisions.rows(share * rows, (share + 1) * rows),
                task.actions,
            )
            for share, numbers in enumerate(self._numbers)
        ]

    def collect(
        self, networks: Sequence[Forward], generator: np.random.Generator, most_steps: float
    ) -> tuple[Batch, Played]:
        """`networks` are the policy, the critic and the magnet."""
        shares, (policy, critic, magnet) = len(self._rollouts), networks
        generators = [generator, *generator.spawn(shares - 1)]
        jobs = [
            functools.partial(self._collect, share, policy, critic, magnet, own, most_steps)
            for share, own in enumerate(generators)
        ]
        finished, played = zip(*side_by_side(jobs, shares), strict=True)
        batch = Batch(self._decisions, self._estimates, np.concatenate(finished))
        return batch, Played(*map(sum, zip(*played, strict=True)))

    def arrays(self) -> dict[str, Array]:
        """In the order of the tables' numbers, so that any number of threads can go on."""
        pending, latest = zip(*(rollout.pending() for rollout in self._rollouts), strict=True)
        firsts = np.cumsum([0, *(len(each.choice) for each in pending)])
        moved = [
            np.where(rows == NO_ROW, NO_ROW, rows + first)
            for rows, first in zip(latest, firsts, strict=False)
        ]
        order = np.argsort(np.concatenate(self._numbers))
        tables = [rollout.games.arrays() for rollout in self._rollouts]
        arrays = {"latest": np.concatenate(moved)[order]}
        for name in tables[0]:
            arrays[f"tables.{name}"] = np.concatenate([each[name] for each in tables])[order]
        for name, *columns in zip(Decisions._fields, *pending, strict=True):
            if 0 not in columns[0].shape[1:]:
                arrays[f"pending.{name}"] = np.concatenate(columns)
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        count, latest = self._settings.tables, arrays["latest"]
        if len(latest) != count:
            raise ValueError(f"tables was {len(latest)} and is now {count}")
        pending = Decisions.empty(len(arrays["pending.choice"]), self._widths)
        for name, column in pending._asdict().items():
            # Release 0.1 kept no privileged features for a critic that does not see them.
            if (saved := arrays.get(f"pending.{name}")) is not None:
                column[tuple(map(slice, saved.shape))] = saved
        tables = {
            name.removeprefix("tables."): np.broadcast_to(array, (count, *array.shape[1:]))
            for name, array in arrays.items()
            if name.startswith("tables.")
        }
        for rollout, numbers in zip(self._rollouts, self._numbers, strict=True):
            own = {name: array[numbers] for name, array in tables.items()}
            rollout.restore(own, pending, latest[numbers])

    def _collect(
        self,
        share: int,
        policy: Forward,
        critic: Forward,
        magnet: Forward,
        generator: np.random.Generator,
        most_steps: float,
    ) -> tuple[Array, Played]:
        settings, rollout, first = self._settings, self._rollouts[share], share * self._rows
        most_steps *= len(self._numbers[share]) / settings.tables
        played = rollout.gather(lambda new: policy(new)[:, 1:], generator, self._batch, most_steps)
        decisions = rollout.decisions
        rows = len(decisions.choice)
        estimates = self._estimates.rows(first, first + rows)
        critics = np.empty((rows, self._widths.choices + 1), np.float32)
        for start in range(0, rows, CHUNK):
            chunk = decisions.rows(start, start + CHUNK)
            critics[start : start + CHUNK] = critic(chunk)
            if settings.magnet:
                estimates.magnet_logits[start : start + CHUNK] = magnet(chunk)[:, 1:]
        estimate(decisions, critics, settings.action_values, settings.trace, estimates)
        return first + np.flatnonzero(decisions.following != PENDING), played


def forward_of(network: Network, compiled: bool) -> Forward:
    """The network as it stands now."""
    if compiled and isinstance(network, Perceptron):
        layers = Layers.from_arrays({name: w.numpy() for name, w in network.state_dict().items()})
        return lambda rows: layers.outputs(rows.features, rows.available)

    @torch.no_grad()
    def in_pytorch(rows: Decisions) -> Array:
        logits, value, _ = network.outputs(*tensors(network, rows.features, rows.history))
        first = logits[:, 0] if value is None else value
        return torch.column_stack([first, logits]).cpu().numpy()

    return in_pytorch
