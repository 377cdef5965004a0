"""Changing a network's weights: by its gradients on every rank, or toward another's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...agents.neural.network import Perceptron, array_of
from ...common.arrays import Array
from ...common.options import one_of
from ..machine.distributed import Ranks
from .soap import Soap


class Optimiser:
    """SOAP or Adam for one network, with the step size given at each step."""

    def __init__(self, network: nn.Module, kind: str, ranks: Ranks) -> None:
        self._network, self._ranks = network, ranks
        self.weights = list(network.parameters())
        self._trained = [each for each in self.weights if each.requires_grad]
        is_soap = one_of("optimiser", kind, ("soap", "adam")) == "soap"
        self._inner = Soap(network) if is_soap else torch.optim.Adam(self.weights, fused=True)
        self.state = self._inner.state

    def minimise(self, loss: Tensor, rate: float) -> float:
        """Take one step down `loss`, and return its value."""
        self._network.zero_grad()
        loss.backward()
        self.step(rate)
        return float(loss.detach())

    def step(self, rate: float) -> float:
        """Follow the gradients, and return their norm."""
        for weight in self._trained:
            if weight.grad is not None and weight.grad.is_sparse:
                weight.grad = weight.grad.to_dense()
        self._ranks.average_gradients(self._trained)
        gradients = [each.grad.flatten() for each in self._trained if each.grad is not None]
        norm = float(torch.cat(gradients).norm()) if gradients else 0.0
        for group in self._inner.param_groups:
            group["lr"] = rate
        self._inner.step()
        self._ranks.follow_first(self._network)
        return norm


def moments_of(optimiser: Any) -> dict[str, Array]:
    """The state of ours or of one of PyTorch's, by each weight's number."""
    return {
        f"{index}/{name}": array_of(moment) if torch.is_tensor(moment) else np.array(moment)
        for index, weight in enumerate(_weights_of(optimiser))
        for name, moment in optimiser.state.get(weight, {}).items()
    }


def load_moments(optimiser: Any, moments: Mapping[str, Array]) -> None:
    weights = _weights_of(optimiser)
    for key, array in moments.items():
        index, name = key.split("/")
        weight = weights[int(index)]
        optimiser.state[weight][name] = torch.tensor(array, device=weight.device)


def _weights_of(optimiser: Any) -> list[Tensor]:
    if isinstance(optimiser, Optimiser):
        return list(optimiser.weights)
    return [weight for group in optimiser.param_groups for weight in group["params"]]


@torch.no_grad()
def move_toward(follower: nn.Module, leader: nn.Module, rate: float) -> None:
    """Move a network's state this share of the way to another's."""
    if isinstance(follower, Perceptron):
        for own, goal in zip(follower.parameters(), leader.parameters(), strict=True):
            own.lerp_(goal, rate)
        return
    pairs = zip(follower.state_dict().values(), leader.state_dict().values(), strict=True)
    moved = set()
    for follows, leads in pairs:
        # Tied weights come up twice.
        if follows.data_ptr() in moved:
            continue
        moved.add(follows.data_ptr())
        if leads.is_floating_point():
            # Halfway between two infinities, as in an attention mask, would be NaN.
            leads = torch.where(follows.isfinite(), follows.lerp(leads, rate), leads)
        follows.copy_(leads)
