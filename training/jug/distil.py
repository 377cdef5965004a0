"""Teach a perceptron to play as a table does, so that the agent is an ordinary checkpoint."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.contract import Policy, sampled
from ...agents.neural.checkpoint import Checkpoint, Header, layout_name, network_arrays
from ...agents.neural.encoding import count_members, encoding_for
from ...agents.neural.network import Perceptron, blank_perceptron, masked
from ...common.arrays import Array
from ...common.compiler import kernel
from ...envs import jug
from ...envs.core.tables import Tables
from ...envs.jug.rules import CALL_EXTRA, DRAW
from ..config.settings import Settings
from ..machine.hardware import precision_for
from ..optimisers.soap import Soap
from .starts import deal_large_hands

HIDDEN = (128, 128, 128)
_MINIBATCH = 2048
_EPOCHS = 2
_LEARNING_RATE = 6e-3
_VALUE_WEIGHT = 0.3
_LARGE_START_EVERY = 20
_ENCODING = encoding_for("detailed", "jug", jug.GAME.observation_size, jug.GAME.actions)


class _Lessons(NamedTuple):
    features: Tensor
    available: Tensor
    probabilities: Tensor
    returns: Tensor
    is_self_play: Tensor


def distil(
    teacher: Policy, rounds: int, games: int, seed: int, say: Callable[[str], None]
) -> Checkpoint:
    """Each round learns from so many new games."""
    generator, tables = np.random.default_rng(seed), Tables(jug.Rules(), games, seed)
    # Returns are noisy. A second network smooths them, so that they do not shake the policy.
    student, smoother = networks = [_network(hidden, seed) for hidden in (HIDDEN, (64, 64))]
    optimiser = Soap(both := torch.nn.ModuleList(networks))
    steps, is_varied = 0, torch.zeros(_ENCODING.features, dtype=torch.bool)
    for done in range(rounds):
        lessons = _play(teacher, tables, generator)
        rows = len(lessons.returns)
        steps, is_varied = steps + rows, is_varied | lessons.features.any(0).bool()
        order = np.concatenate([generator.permutation(rows) for _ in range(_EPOCHS)])
        parts = torch.from_numpy(order).split(_MINIBATCH)
        for index, part in enumerate(parts):
            progress = (done + index / len(parts)) / rounds
            for group in optimiser.param_groups:
                group["lr"] = _LEARNING_RATE * min(0.03 + 100 * progress, 1 - progress)
            both.zero_grad()
            _loss(student, smoother, _Lessons(*(column[part] for column in lessons))).backward()
            optimiser.step()
        say(f"After {done + 1} rounds, {_distance(student, lessons):.2%} of its moves differ.")
    arrays = network_arrays("policy", student)
    # Other rules switch on features that it has never seen, whose weights are still random.
    arrays["policy/layers.0.weight"] *= is_varied.numpy()
    header = Header("jug", layout_name("jug"), _ENCODING.name, [vars(tables.rules)], steps)
    return Checkpoint(header, arrays)


def _network(hidden: tuple[int, ...], seed: int) -> Perceptron:
    network = blank_perceptron(_ENCODING.features, hidden, _ENCODING.choices)
    network.initialise(torch.Generator().manual_seed(seed))
    network.precision = precision_for(Settings(hidden=HIDDEN), torch.device("cpu"))
    return network


def _loss(student: Perceptron, smoother: Perceptron, lessons: _Lessons) -> Tensor:
    (logits, value), (_, smooth) = student(lessons.features), smoother(lessons.features)
    logs = masked(logits, lessons.available).log_softmax(1)
    losses = -(lessons.probabilities * logs).sum(1) + _VALUE_WEIGHT * (value - smooth.detach()) ** 2
    return torch.mean(losses + lessons.is_self_play * (smooth - lessons.returns) ** 2)


@torch.no_grad()
def _distance(student: Perceptron, lessons: _Lessons) -> float:
    features, available, wanted, *_ = (column[::37] for column in lessons)
    given = masked(student(features)[0], available).softmax(1)
    return float((given - wanted).abs().sum(1).mean() / 2)


def _play(teacher: Policy, tables: Tables, generator: np.random.Generator) -> _Lessons:
    """One game at each table. At two in three, seat 0 or 1 plays as an exploiter might."""
    count, states, parts = len(tables.states), tables.states, []
    wanderer = generator.integers(-1, 2, count)
    # How much likelier than the teacher the wanderer is to draw, to stall, and to do anything.
    draws, stalls, whims = generator.random((3, count)) ** [[12], [2], [2]]
    tables.start(rows := tables.all_rows)
    for row in rows[::_LARGE_START_EVERY]:
        deal_large_hands(states[row], generator.integers(2**63, dtype=np.uint64))
    while len(rows):
        observations, masks = tables.observe(rows)
        probabilities, seats = teacher.probabilities(observations, masks), states["seat"][rows]
        features, choices = _ENCODING.encoded(observations, masks)
        members, wanted = np.zeros((2, len(rows), _ENCODING.choices), np.float32)
        count_members(choices, members)
        _add_up(choices, probabilities, wanted)
        kept = (np.count_nonzero(members, axis=1) > 1) & (wanted.sum(axis=1) > 0.5)
        wanted = wanted[kept] / wanted[kept].sum(axis=1, keepdims=True)
        parts.append((features[kept], members[kept] > 0, wanted, rows[kept], seats[kept]))

        odd = np.flatnonzero(seats == wanderer[rows])
        weights, at = probabilities[odd], rows[odd]
        is_open = weights > 0
        weights += 0.02 * whims[at, None] * is_open
        weights[:, DRAW] += 5 * draws[at] * is_open[:, DRAW]
        weights[:, CALL_EXTRA] += 2 * stalls[at] * is_open[:, CALL_EXTRA]
        probabilities[odd] = weights
        tables.play(rows, sampled(probabilities, generator.random(len(rows))))
        rows = rows[~(states["terminated"][rows] | states["truncated"][rows])]
    *columns, played, seats = map(np.concatenate, zip(*parts, strict=True))
    returns = states["rewards"][played, seats].astype(np.float32)
    return _Lessons(*map(torch.from_numpy, (*columns, returns, wanderer[played] < 0)))


@kernel
def _add_up(choices: Array, probabilities: Array, out: Array) -> None:
    for row in range(len(choices)):
        for action in range(choices.shape[1]):
            if choices[row, action] >= 0:
                out[row, choices[row, action]] += probabilities[row, action]
