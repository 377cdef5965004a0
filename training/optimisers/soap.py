"""Adam in the basis that decorrelates each layer's gradients (SOAP, Vyas and others, 2024).

Positions that seldom come up barely move the weights under plain Adam, and those are the ones
that an exploiter aims for. In this basis they get steps of the same size as the common ones.
"""

import collections
from typing import Any

import torch
from torch import Tensor, nn

from ..machine.hardware import WIDEST_COMPILED
from .soap_compiled import CompiledLayer

_MOMENTUM = 0.9
_MEMORY = 0.99
_REFRESH_STEPS = 32
_EPSILON = 1e-9
# A basis costs the cube of its side, which a table of embeddings does not repay.
_LONGEST_SIDE = 512


class Soap:
    """A linear layer's bias is one more column of its weights. What is no matrix gets Adam.

    It is no `torch.optim.Optimizer`, whose first use spends seconds importing PyTorch's compiler.
    """

    def __init__(self, network: nn.Module) -> None:
        left = dict.fromkeys(network.parameters())
        groups: list[dict[str, Any]] = []
        for layer in network.modules():
            pair = list(layer.parameters()) if isinstance(layer, nn.Linear) else []
            if len(pair) == 2 and all(each in left and each.requires_grad for each in pair):
                groups.append({"params": pair, "rotates": True, "lr": 0.0})
                left = {each: None for each in left if each not in set(pair)}
        for each in left:
            is_small = each.dim() > 1 and max(len(each), each[0].numel()) <= _LONGEST_SIDE
            groups.append({"params": [each], "rotates": is_small, "lr": 0.0})
        self.param_groups = groups
        self.state: dict[Tensor, dict[str, Any]] = collections.defaultdict(dict)
        self._compiled: dict[Tensor, CompiledLayer] = {}

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            weights = group["params"]
            if any(each.grad is None for each in weights):
                continue
            is_small = len(weights) == 2 and _can_be_compiled(*weights)
            (self._compiled_step if is_small else self._step)(group, self.state[weights[0]])

    def _step(self, group: dict[str, Any], state: dict[str, Any]) -> None:
        weights = group["params"]
        rows = len(weights[0]) if group["rotates"] else 1
        columns = [each.grad.reshape(rows, -1) for each in weights]
        change = _direction(state, torch.cat(columns, 1), group["rotates"])
        parts = change.split([each.shape[1] for each in columns], 1)
        for weight, part in zip(weights, parts, strict=True):
            weight.sub_(part.reshape(weight.shape), alpha=group["lr"])

    def _compiled_step(self, group: dict[str, Any], state: dict[str, Any]) -> None:
        weight, bias = group["params"]
        layer = self._compiled.get(weight)
        if layer is None or state["mean"] is not layer.state["mean"]:
            # The state is new, or has been loaded.
            layer = self._compiled[weight] = CompiledLayer(weight, bias)
            state |= {name: own.copy_(state.get(name, own)) for name, own in layer.state.items()}
            state.setdefault("step", torch.zeros(()))
            layer.take_bases()
        step = int(state["step"].add_(1))
        layer.add_gradient(_MOMENTUM, _MEMORY)
        if step % _REFRESH_STEPS == 1:
            for side in ("left", "right"):
                state[side].copy_(_eigenvectors(state[f"{side}_moments"]))
            layer.take_bases()
        layer.move(group["lr"], _MOMENTUM, _MEMORY, _EPSILON, step)


def _can_be_compiled(weight: Tensor, bias: Tensor) -> bool:
    is_plain = all(each.is_cpu and each.dtype == torch.float32 for each in (weight, bias))
    return is_plain and len(weight) <= WIDEST_COMPILED and weight.shape[1] < _LONGEST_SIDE


def _direction(state: dict[str, Any], gradient: Tensor, rotates: bool) -> Tensor:
    if not state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if not rotates:
        return _adam(state["square"], gradient, mean.clone(), step)
    for side, factor in (("left", gradient), ("right", gradient.T)):
        if step == 1:
            state[f"{side}_moments"] = gradient.new_zeros(len(factor), len(factor))
        moments = state[f"{side}_moments"].addmm_(factor, factor.T, beta=_MEMORY)
        if step % _REFRESH_STEPS == 1:
            state[side] = _eigenvectors(moments)
    left, right = state["left"], state["right"]
    rotated = _adam(state["square"], left.T @ gradient @ right, left.T @ mean @ right, step)
    return left @ rotated @ right.T  # type: ignore[no-any-return]


def _adam(square: Tensor, gradient: Tensor, mean: Tensor, step: int) -> Tensor:
    square.lerp_(gradient.square_(), 1 - _MEMORY)
    scale = (square / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON)
    # Just after a refresh, `square` can lag behind the new basis; no step may exceed Adam's.
    return mean.div_(scale.mul_(1 - _MOMENTUM**step)).clamp_(-1, 1)


def _eigenvectors(moments: Tensor) -> Tensor:
    """In the order of their eigenvalues, so that `square` still fits them after a refresh."""
    vectors: Tensor = torch.linalg.eigh(moments.double().nan_to_num(0, 0, 0)).eigenvectors
    return vectors.to(moments.dtype).contiguous()
