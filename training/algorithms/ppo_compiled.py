"""PPO's loss and its gradient for a perceptron, compiled. Tests hold it equal to `ppo.py`.

A block of rows goes forward, through the loss and back while it is in the cache.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from ...agents.neural.network import Perceptron
from ...agents.neural.perceptron import (
    Layers,
    copy_row,
    forward,
    list_available,
    new_blocks,
    output,
    softmax_over,
)
from ...agents.neural.products import BLOCK, add_product, add_transposed_product, padded_zeros
from ...common.arrays import Array
from ...common.bits import write
from ...common.compiler import inlined, kernel
from ...common.prefetch import prefetch, prefetch_row
from .minibatch import POLICY_CURVES, VALUE_CURVE, Coefficients, Targets


class _Backward(NamedTuple):
    """Working memory for a backward pass. Each tuple has an item for each layer."""

    errors: tuple[Array, ...]
    """The loss's gradient by a block's outputs."""
    gradients: tuple[Array, ...]
    """[outputs, inputs], but for the first layer's, whose inputs are the sparser side."""
    bias_gradients: tuple[Array, ...]
    sets: Array
    work: Array
    sums: Array


class Gradients:
    """Gives the policy or the critic the gradient of its share of the loss."""

    def __init__(self, network: Perceptron, is_policy: bool) -> None:
        self._loop = _policy_gradient if is_policy else _critic_gradient
        self._curves = POLICY_CURVES if is_policy else (VALUE_CURVE,)
        self._network, widths = network, network.widths
        self._layers = Layers.zeros(widths)
        self._blocks = new_blocks(widths)
        shapes = list(zip(widths[1:], widths, strict=False))
        self._scratch = _Backward(
            errors=tuple(padded_zeros(BLOCK, width) for width in widths[1:]),
            gradients=tuple(padded_zeros(*shape) for shape in (widths[:2], *shapes[1:])),
            bias_gradients=tuple(np.zeros(width, np.float32) for width in widths[1:]),
            sets=np.zeros(max(widths), np.int64),
            work=np.zeros((3, widths[-1]), np.float32),
            sums=np.zeros(len(POLICY_CURVES)),
        )
        for parameter in network.parameters():
            parameter.grad = torch.zeros_like(parameter)
        self._parameters = tuple(each.detach().numpy().ravel() for each in network.parameters())
        self._gradients = tuple(each.grad.numpy().ravel() for each in network.parameters())  # type: ignore[union-attr]

    def __call__(self, targets: Targets, rows: Array, weights: Coefficients) -> dict[str, float]:
        """Set the network's `grad`s from these rows, and return the curves."""
        layers, scratch = self._layers, self._scratch
        _begin(self._parameters, layers, scratch)
        self._loop(layers, self._blocks, scratch, targets, np.sort(rows), weights)
        scale = 1 / max(len(rows), 1)
        _end(self._gradients, layers, scratch, np.float32(scale))
        return dict(zip(self._curves, (scratch.sums * scale).tolist(), strict=False))


@inlined
def _policy_errors(
    last: tuple[Array, Array, Array],
    errors: Array,
    scratch: _Backward,
    targets: Targets,
    row: int,
    weights: Coefficients,
) -> None:
    """`last` is the last layer's weights, biases and inputs."""
    magnets, choices = targets.magnet_logits[row], scratch.sets
    offered = list_available(targets.available[row], choices)
    logits, probabilities, costs = scratch.work[0], scratch.work[1], scratch.work[2]
    for place in range(offered):
        logits[choices[place]] = output(*last, choices[place] + 1)
    magnet_total = _log_sum(magnets, choices, offered, probabilities) if weights.magnet else 0.0
    total = _log_sum(logits, choices, offered, probabilities)

    made, advantage = targets.choice[row], targets.advantage[row]
    old = targets.probabilities[row, made]
    ratio = np.float64(probabilities[made] / old)
    clipped = min(max(ratio, 1 - weights.clip), 1 + weights.clip)
    gain = min(ratio * advantage, clipped * advantage)
    pull = advantage / old if ratio * advantage <= clipped * advantage else 0.0

    # A cost is the loss's derivative by that choice's probability, up to a constant.
    entropy = distance = mean_cost = 0.0
    for place in range(offered):
        choice = choices[place]
        probability, log = probabilities[choice], logits[choice] - total
        apart = log - (magnets[choice] - magnet_total) if weights.magnet else 0.0
        worth = targets.choice_advantages[row, choice]
        cost = weights.magnet * apart + weights.entropy * log - worth - pull * (choice == made)
        costs[choice] = cost
        mean_cost += probability * cost
        gain += probability * worth
        entropy -= probability * log
        distance += probability * apart
    for place in range(offered):
        choice = choices[place]
        barrier = weights.barrier * (offered * probabilities[choice] - 1)
        errors[choice + 1] = probabilities[choice] * (costs[choice] - mean_cost) + barrier
    errors[0] = 2 * weights.estimate * (output(*last, 0) - targets.returns[row])

    sums, log_ratio = scratch.sums, logits[made] - total - np.log(old)
    write(sums, 0, (
        sums[0] - gain, sums[1] + entropy, sums[2] + distance, sums[3] + (ratio != clipped),
        sums[4] + ratio - 1 - log_ratio,
    ))  # fmt: skip


@inlined
def _log_sum(logits: Array, choices: Array, offered: int, probabilities: Array) -> np.float32:
    highest, total = softmax_over(logits, choices, offered, probabilities)
    return np.float32(highest + np.log(total))


@inlined
def _critic_errors(
    last: tuple[Array, Array, Array],
    errors: Array,
    scratch: _Backward,
    targets: Targets,
    row: int,
    weights: Coefficients,
) -> None:
    column = targets.choice[row] + 1
    miss = output(*last, 0) + weights.action_values * output(*last, column) - targets.returns[row]
    errors[0], errors[column] = 2 * miss, 2 * miss * weights.action_values
    scratch.sums[0] += miss * miss


@inlined
def _prefetch_for_critic(targets: Targets, row: int) -> None:
    prefetch_row(targets.inputs, row)
    prefetch(targets.choice, row)
    prefetch(targets.returns, row)


@inlined
def _prefetch_for_policy(targets: Targets, row: int) -> None:
    _prefetch_for_critic(targets, row)
    prefetch_row(targets.available, row)
    for matrix in (targets.probabilities, targets.choice_advantages, targets.magnet_logits):
        prefetch_row(matrix, row)
    prefetch(targets.advantage, row)


def _gradient_loop(
    write_errors: Callable[..., None], prefetch_for: Callable[..., None]
) -> Callable[..., None]:
    @kernel
    def add_gradients(
        layers: Layers,
        blocks: tuple[Array, ...],
        scratch: _Backward,
        targets: Targets,
        rows: Array,
        weights: Coefficients,
    ) -> None:
        for first in range(0, len(rows), BLOCK):
            size = min(BLOCK, len(rows) - first)
            for index in range(size):
                features = targets.inputs[rows[first + index]]
                copy_row(blocks[0][index], features, layers.widths[0])
            forward(layers, blocks, size)
            _clear(scratch.errors[-1])
            for index in range(size):
                prefetch_for(targets, rows[min(first + BLOCK + index, len(rows) - 1)])
                last = layers.weights[-1], layers.biases[-1], blocks[-1][index]
                errors, row = scratch.errors[-1][index], rows[first + index]
                write_errors(last, errors, scratch, targets, row, weights)
            _backward(layers, blocks, scratch, size)

    return add_gradients


_policy_gradient = _gradient_loop(_policy_errors, _prefetch_for_policy)
_critic_gradient = _gradient_loop(_critic_errors, _prefetch_for_critic)


@kernel
def _backward(layers: Layers, blocks: tuple[Array, ...], scratch: _Backward, rows: int) -> None:
    for layer in range(len(blocks) - 1, -1, -1):
        inputs, errors, biases = blocks[layer], scratch.errors[layer], scratch.bias_gradients[layer]
        for row in range(rows):
            for unit in range(len(biases)):
                biases[unit] += errors[row, unit]
        if layer == 0:
            add_transposed_product(inputs, errors, scratch.gradients[layer], rows, scratch.sets)
            return
        add_transposed_product(errors, inputs, scratch.gradients[layer], rows, scratch.sets)
        earlier = scratch.errors[layer - 1]
        _clear(earlier)
        add_product(errors, layers.weights[layer], earlier, rows)
        for row in range(rows):
            for unit in range(len(scratch.bias_gradients[layer - 1])):
                earlier[row, unit] = earlier[row, unit] if inputs[row, unit] > 0 else 0


@kernel
def _clear(matrix: Array) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0


@kernel
def _begin(parameters: tuple[Array, ...], layers: Layers, scratch: _Backward) -> None:
    """Take each layer's weights and biases, flattened, and zero the sums."""
    scratch.sums.fill(0)
    for layer in range(len(layers.weights)):
        inputs, outputs = layers.widths[layer], layers.widths[layer + 1]
        for unit in range(outputs):
            weights = parameters[2 * layer][unit * inputs :]
            copy_row(layers.weights[layer][unit], weights, inputs)
            copy_row(layers.transposed[layer][:, unit], weights, inputs)
        copy_row(layers.biases[layer], parameters[2 * layer + 1], outputs)
        _clear(scratch.gradients[layer])
        scratch.bias_gradients[layer].fill(0)


@kernel
def _end(out: tuple[Array, ...], layers: Layers, scratch: _Backward, scale: np.float32) -> None:
    for layer in range(len(layers.weights)):
        inputs, gradients, weights = layers.widths[layer], scratch.gradients[layer], out[2 * layer]
        for unit in range(layers.widths[layer + 1]):
            out[2 * layer + 1][unit] = scale * scratch.bias_gradients[layer][unit]
            for place in range(inputs):
                total = gradients[unit, place] if layer else gradients[place, unit]
                weights[unit * inputs + place] = scale * total
