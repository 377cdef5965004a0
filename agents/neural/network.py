"""The policy and its critic."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from ...common.arrays import Array

Module = TypeVar("Module", bound=nn.Module)

# Low enough that an unavailable choice has no probability, and finite so that 0 * it is 0.
_UNAVAILABLE = -1e9
# In bfloat16, PyTorch compiles and keeps a kernel for every shape that it meets.
_ROW_BLOCK = 128


class Perceptron(nn.Module):
    """Gives one number for each choice, and one for the position as a whole."""

    def __init__(self, inputs: int, hidden: Sequence[int], choices: int) -> None:
        super().__init__()
        self.inputs, self.hidden = inputs, tuple(hidden)
        # What the layers multiply in. Weights and outputs are always float32.
        self.precision = torch.float32
        widths = [inputs, *hidden, choices + 1]
        self.layers = nn.ModuleList(itertools.starmap(nn.Linear, itertools.pairwise(widths)))

    def initialise(self, generator: torch.Generator, last_outputs: Sequence[float] = ()) -> None:
        """Start with all outputs near zero, but for those of the last few choices."""
        for layer in self.layers:
            assert isinstance(layer, nn.Linear)
            gain = 0.01 if layer is self.layers[-1] else 1.0
            nn.init.orthogonal_(layer.weight, gain, generator)
            nn.init.zeros_(bias := layer.bias)
        bias.data[len(bias) - len(last_outputs) :] = torch.tensor(last_outputs)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        *hidden, last = self.layers
        rows, features = len(features), features.to(self.precision)
        if self.precision == torch.bfloat16 and rows % _ROW_BLOCK:
            features = nn.functional.pad(features, (0, 0, 0, -rows % _ROW_BLOCK))
        for layer in hidden:
            features = self._through(layer, features).relu_()
        outputs = self._through(last, features)[:rows]
        return outputs[:, 1:].float(), outputs[:, 0].float()

    def _through(self, layer: nn.Module, features: Tensor) -> Tensor:
        weight, bias = (each.to(self.precision) for each in layer.parameters())
        return nn.functional.linear(features, weight, bias)


def blank_perceptron(inputs: int, hidden: Sequence[int], choices: int) -> Perceptron:
    """A network to initialise or load. Making it leaves PyTorch's global generator alone."""
    with torch.random.fork_rng(devices=[]):
        return Perceptron(inputs, hidden, choices)


def load_arrays(network: Module, arrays: Mapping[str, Array]) -> Module:
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return network


def masked(logits: Tensor, available: Tensor) -> Tensor:
    """`logits`, ready for a softmax over the available choices."""
    return torch.where(available, logits, _UNAVAILABLE)
