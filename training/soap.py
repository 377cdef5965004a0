"""Adam in the basis that decorrelates each layer's gradients (SOAP, Vyas and others, 2024).

Positions that seldom come up barely move the weights under plain Adam, and those are the ones
that an exploiter aims for. In this basis they get steps of the same size as the common ones.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_MEMORY = 0.99
_REFRESH_STEPS = 32
_EPSILON = 1e-9


class Soap(torch.optim.Optimizer):
    """For linear layers. A layer's bias is treated as one more column of its weights."""

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__([{"params": list(layer.parameters())} for layer in layers], {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weight, bias = group["params"]
            gradient = torch.cat([weight.grad, bias.grad[:, None]], dim=1)
            change = _direction(self.state[weight], gradient)
            weight.sub_(change[:, :-1], alpha=group["lr"])
            bias.sub_(change[:, -1], alpha=group["lr"])


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    if not state:
        outputs, inputs = gradient.shape
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
        state["left_moments"] = gradient.new_zeros(outputs, outputs)
        state["right_moments"] = gradient.new_zeros(inputs, inputs)
    step = int(state["step"].add_(1))
    state["left_moments"].addmm_(gradient, gradient.T, beta=_MEMORY)
    state["right_moments"].addmm_(gradient.T, gradient, beta=_MEMORY)
    if step % _REFRESH_STEPS == 1:
        state["left"] = _eigenvectors(state["left_moments"])
        state["right"] = _eigenvectors(state["right_moments"])
    left, right = state["left"], state["right"]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_((left.T @ gradient @ right).square_(), 1 - _MEMORY)
    mean = left.T @ state["mean"] @ right
    scale = (state["square"] / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON)
    # Just after a refresh, `square` can lag behind the new basis; no step may exceed Adam's.
    return left @ mean.div_(scale.mul_(1 - _MOMENTUM**step)).clamp_(-1, 1) @ right.T


def _eigenvectors(moments: Tensor) -> Tensor:
    """In the order of their eigenvalues, so that `square` still fits them after a refresh."""
    vectors: Tensor = torch.linalg.eigh(moments.double().nan_to_num(0, 0, 0)).eigenvectors
    return vectors.float().contiguous()
