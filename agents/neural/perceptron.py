"""The built-in network as compiled code, so that playing it needs no PyTorch."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.compiler import kernel
from .products import BLOCK, add_product, padded_zeros


class Layers(NamedTuple):
    """A perceptron with ReLUs between its layers, laid out for `add_product`."""

    widths: tuple[int, ...]
    """Of the inputs, the hidden layers and the outputs."""
    matrices: tuple[Array, ...]
    """For each layer, a row of weights for each input, and then the biases."""

    @classmethod
    def zeros(cls, widths: Sequence[int]) -> "Layers":
        shapes = itertools.pairwise(widths)
        return cls(tuple(widths), tuple(padded_zeros(rows + 1, width) for rows, width in shapes))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Layers":
        """From `layers.N.weight` and `layers.N.bias`, as PyTorch names and shapes them."""
        weights = [arrays[f"layers.{layer}.weight"] for layer in range(len(arrays) // 2)]
        layers = cls.zeros([weights[0].shape[1], *map(len, weights)])
        for layer, (weight, matrix) in enumerate(zip(weights, layers.matrices, strict=True)):
            matrix[:-1, : len(weight)] = weight.T
            matrix[-1, : len(weight)] = arrays[f"layers.{layer}.bias"]
        return layers

    def blocks(self) -> tuple[Array, ...]:
        """Room for one block of rows at each depth."""
        return tuple(padded_zeros(BLOCK, width) for width in self.widths)

    def outputs(self, features: Array) -> Array:
        """For each row, from its first features: the position's value, then one for each choice."""
        outputs = np.empty((len(features), self.widths[-1]), np.float32)
        _forward_all(self, self.blocks(), features, outputs)
        return outputs


@kernel
def forward(layers: Layers, blocks: tuple[Array, ...], rows: int) -> None:
    """Fill every block from the first."""
    for layer in range(len(layers.matrices)):
        matrix, out = layers.matrices[layer], blocks[layer + 1]
        width, biases = layers.widths[layer + 1], matrix[-1]
        for row in range(rows):
            copy_row(out[row], biases, width)
        add_product(blocks[layer], matrix, out, rows)
        if layer + 1 < len(layers.matrices):
            for row in range(rows):
                units = out[row]
                for unit in range(width):
                    units[unit] = max(units[unit], np.float32(0))


@kernel
def copy_row(target: Array, source: Array, width: int) -> None:
    for place in range(width):
        target[place] = source[place]


@kernel
def softmax(logits: Array, available: Array, out: Array) -> None:
    """Each row's probabilities over its available choices."""
    for row in range(len(out)):
        highest, total = np.float32(-np.inf), np.float32(0)
        for choice in range(out.shape[1]):
            highest = max(highest, logits[row, choice] if available[row, choice] else highest)
        for choice in range(out.shape[1]):
            lead = logits[row, choice] - highest
            out[row, choice] = np.exp(lead) if available[row, choice] else 0
            total += out[row, choice]
        for choice in range(out.shape[1]):
            out[row, choice] /= total


@kernel
def _forward_all(layers: Layers, blocks: tuple[Array, ...], features: Array, out: Array) -> None:
    for first in range(0, len(features), BLOCK):
        rows = min(BLOCK, len(features) - first)
        for row in range(rows):
            copy_row(blocks[0][row], features[first + row], layers.widths[0])
        forward(layers, blocks, rows)
        for row in range(rows):
            copy_row(out[first + row], blocks[-1][row], out.shape[1])
