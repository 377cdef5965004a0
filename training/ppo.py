"""One update: PPO's passes over a batch, for the policy and the critic."""

import collections
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..agents.neural.network import Network, Perceptron
from ..common.arrays import Array
from .advantages import Estimates
from .buffer import Decisions, Widths
from .distributed import Ranks
from .gradients import Gradients
from .hardware import side_by_side
from .loss import (
    POLICY_CURVES,
    VALUE_CURVE,
    Coefficients,
    loss_terms,
    minibatch,
    users_loss,
    zero_head,
)
from .settings import Settings
from .soap import Soap

_NORMS = ("policy/gradient_norm", "critic/gradient_norm")
_EXPLAINED = "critic/explained_variance"
CURVES = (*POLICY_CURVES, VALUE_CURVE, *_NORMS, _EXPLAINED)
_USERS_LOSS = "loss"


class Stepper:
    """A network and its optimiser."""

    def __init__(self, network: nn.Module, optimiser: str, ranks: Ranks) -> None:
        self.network, self._ranks = network, ranks
        self.weights = list(network.parameters())
        self._trained = [each for each in self.weights if each.requires_grad]
        self._optimiser = (
            Soap(network) if optimiser == "soap" else torch.optim.Adam(self.weights, fused=True)
        )

    def step(self, rate: float) -> float:
        """Follow the gradients, and return their norm."""
        for weight in self._trained:
            if weight.grad is not None and weight.grad.is_sparse:
                weight.grad = weight.grad.to_dense()
        self._ranks.average_gradients(self._trained)
        gradients = [each.grad.flatten() for each in self._trained if each.grad is not None]
        norm = float(torch.cat(gradients).norm()) if gradients else 0.0
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.step()
        self._ranks.follow_first(self.network)
        return norm

    def moments(self) -> list[dict[str, Array]]:
        """The optimiser's state for each weight."""
        states = (self._optimiser.state.get(weight, {}) for weight in self.weights)
        return [{name: each.cpu().numpy().copy() for name, each in s.items()} for s in states]

    def restore(self, moments: Iterator[Mapping[str, Array]]) -> None:
        for weight, state in zip(self.weights, moments, strict=False):
            self._optimiser.state[weight] = {
                name: torch.tensor(array, device=weight.device) for name, array in state.items()
            }


class Updater:
    """Learns by the compiled gradients where it can, and otherwise through PyTorch."""

    def __init__(
        self,
        policy: Network,
        critic: Perceptron,
        settings: Settings,
        widths: Widths,
        ranks: Ranks,
        loss: Any = None,
        compiled: bool = False,
    ) -> None:
        self._policy, self._critic, self._loss = policy, critic, loss
        self._settings, self._widths, self._ranks = settings, widths, ranks
        if not any(weight.requires_grad for weight in policy.parameters()):
            raise ValueError(f"network {settings.network!r} has no weights to train")
        self._steppers = [Stepper(each, settings.optimiser, ranks) for each in (policy, critic)]
        self.heads = nn.ModuleDict()
        """What a user's loss trains besides: its heads, and its own weights if it is a module."""
        if isinstance(loss, nn.Module) and list(loss.parameters()):
            self.heads[_USERS_LOSS] = loss.to(ranks.device)
        self._head_steppers: dict[str, Stepper] = {}
        self._gradients = []
        if compiled and not loss and isinstance(policy, Perceptron):
            self._gradients = [Gradients(policy, True), Gradients(critic, False)]

    @property
    def is_compiled(self) -> bool:
        return bool(self._gradients)

    def update(
        self,
        decisions: Decisions,
        estimates: Estimates,
        finished: Array,
        progress: float,
        generator: np.random.Generator,
        threads: int,
    ) -> dict[str, float]:
        """Learn from the `finished` rows, and return the means of the curves."""
        settings = self._settings
        weights = Coefficients.at(settings, progress)
        rate = settings.scheduled("learning_rate", progress)
        learners: list[Callable[[Array], dict[str, float]]] = [
            functools.partial(self._compiled_step, side, decisions, estimates, weights, rate)
            for side in range(len(self._gradients))
        ] or [functools.partial(self._pytorch_step, decisions, estimates, weights, rate)]
        points = collections.defaultdict(list)
        for _ in range(settings.epochs):
            batches = np.array_split(generator.permutation(finished), settings.minibatches)
            # The two networks share nothing, but ranks must exchange gradients in one order.
            jobs: list[Callable[[], list[dict[str, float]]]]
            jobs = [functools.partial(list, map(learn, batches)) for learn in learners]
            for steps in side_by_side(jobs, threads if self._ranks.count == 1 else 1):
                for name, value in (point for step in steps for point in step.items()):
                    points[name].append(value)
        curves = {name: sum(values) / len(values) for name, values in points.items()}
        return curves | {_EXPLAINED: _explained_variance(estimates, finished)}

    def arrays(self) -> dict[str, Array]:
        """The heads and the optimisers' states."""
        heads = self.heads.state_dict().items()
        arrays = {f"heads/{name}": tensor.cpu().numpy().copy() for name, tensor in heads}
        moments = (state for stepper in self._all_steppers() for state in stepper.moments())
        for index, state in enumerate(moments):
            arrays |= {f"optimiser{index}/{name}": array for name, array in state.items()}
        return arrays

    def restore(self, group: Callable[[str], dict[str, Array]]) -> None:
        heads = group("heads")
        for key, array in heads.items():
            if (name := key.removesuffix(".weight")) != key and name.split(".")[
                0
            ] not in self.heads:
                self.heads[name] = zero_head(array.shape[1], len(array), self._ranks.device)
        self.heads.load_state_dict({name: torch.tensor(array) for name, array in heads.items()})
        steppers = self._all_steppers()
        count = sum(len(stepper.weights) for stepper in steppers)
        moments = (group(f"optimiser{index}") for index in range(count))
        for stepper in steppers:
            stepper.restore(moments)

    def _all_steppers(self) -> list[Stepper]:
        for name, head in self.heads.items():
            if name not in self._head_steppers:
                self._head_steppers[name] = Stepper(head, self._settings.optimiser, self._ranks)
        return [*self._steppers, *(self._head_steppers[name] for name in sorted(self.heads))]

    def _compiled_step(
        self,
        side: int,
        decisions: Decisions,
        estimates: Estimates,
        weights: Coefficients,
        rate: float,
        rows: Array,
    ) -> dict[str, float]:
        curves = self._gradients[side](decisions, estimates, rows, weights)
        return curves | {_NORMS[side]: self._steppers[side].step(rate)}

    def _pytorch_step(
        self,
        decisions: Decisions,
        estimates: Estimates,
        weights: Coefficients,
        rate: float,
        rows: Array,
    ) -> dict[str, float]:
        policy, critic, settings = self._policy, self._critic, self._settings
        for network in (policy, critic, self.heads):
            network.zero_grad()
        curves: dict[str, Tensor] = {}
        # A mean over nothing would be NaN, and normalisation needs two rows.
        if len(rows) > (not isinstance(policy, Perceptron)):
            batch = minibatch(
                policy.train(),
                critic,
                self.heads,
                decisions,
                estimates,
                rows,
                self._widths,
                settings.action_values,
            )
            terms, curves = loss_terms(batch, weights)
            total = torch.stack(list(terms.values())).sum()
            own: dict[str, torch.Tensor] = {}
            if self._loss:
                total, own = users_loss(f"loss {settings.loss!r}", self._loss, batch, terms)
            total.backward()
            policy.eval()
            curves |= own
        values = {name: float(value.detach()) for name, value in curves.items()}
        norms = [stepper.step(rate) for stepper in self._all_steppers()]
        if _are_finite([*values.values()]) and not _are_finite(norms):
            parts = {"network": settings.network, "loss": settings.loss}
            named = " or ".join(f"{part} {name!r}" for part, name in parts.items() if name)
            raise FloatingPointError(f"the gradient of {named} is not finite")
        return values | dict(zip(_NORMS, norms, strict=False))


@torch.no_grad()
def move_toward(follower: nn.Module, leader: nn.Module, rate: float) -> None:
    pairs = zip(follower.state_dict().values(), leader.state_dict().values(), strict=True)
    moved = set()
    for follows, leads in pairs:
        # Tied weights come up twice.
        if follows.data_ptr() not in moved:
            moved.add(follows.data_ptr())
            follows.copy_(follows.lerp(leads, rate) if leads.is_floating_point() else leads)


def _explained_variance(estimates: Estimates, rows: Array) -> float:
    """1 for a critic that foresees every return, and 0 for one no better than their mean."""
    spread = estimates.returns[rows].var() if len(rows) else 0
    return float(1 - estimates.advantage[rows].var() / spread) if spread else 0.0


def _are_finite(values: Sequence[float]) -> bool:
    return all(map(math.isfinite, values))
