"""The true best response in a small Jug, and its equilibrium by CFR+.

A strategy is an array with each sequence's probability at its information state, for both seats.
"""

import numpy as np

from ...agents.contract import Agent
from ...common.arrays import Array
from ...common.compiler import kernel
from ...envs import jug
from ..exact import BestResponse, Solver
from .tree import Tree, require_small, tree_of


def solve(agent: Agent, rules: jug.Rules) -> BestResponse:
    tree = tree_of(rules)
    return best_response(tree, strategy_of(agent, tree))


def strategy_of(agent: Agent, tree: Tree) -> Array:
    parts = [np.ones(1)]
    for _, observations, masks, events in tree.decisions(agent.history):
        answer = agent.probabilities(observations, masks, events if agent.history else None)
        parts.append((answer / answer.sum(axis=1, keepdims=True, dtype=np.float64))[masks != 0])
    return np.concatenate(parts)


def best_response(tree: Tree, strategy: Array) -> BestResponse:
    reach = reach_of(tree, strategy)
    first, second = (
        _best_value(tree.states, seat, _payoffs(tree, seat, reach)) for seat in range(2)
    )
    return BestResponse((first + second) / 2, (first, second))


def cfr_plus(tree: Tree, iterations: int) -> Array:
    """The average strategy, in which iteration t weighs t squared."""
    regrets, total, strategy = np.zeros((3, tree.sequences))
    for iteration in range(1, iterations + 1):
        for seat in range(2):
            _normalise(tree.states, regrets, strategy)
            reach = reach_of(tree, strategy)
            _add_regrets(tree.states, seat, strategy, _payoffs(tree, seat, reach), regrets)
        total += iteration**2 * reach
    _normalise(tree.states, total, strategy)
    return strategy


def reach_of(tree: Tree, strategy: Array) -> Array:
    """The chance that a seat plays all of a sequence, if the other seat and the cards allow."""
    reach = strategy.copy()
    _multiply_down(tree.states, reach)
    return reach


def _payoffs(tree: Tree, seat: int, reach: Array) -> Array:
    """What the seat gets from the games in which each sequence is its last."""
    payoffs = np.zeros(tree.sequences)
    _add_payoffs(tree.endings, seat, reach, payoffs)
    return -payoffs if seat else payoffs


@kernel
def _add_payoffs(endings: Array, seat: int, reach: Array, payoffs: Array) -> None:
    for ending in endings:
        payoffs[ending.sequences[seat]] += ending.payoff * reach[ending.sequences[1 - seat]]


@kernel
def _normalise(states: Array, weights: Array, out: Array) -> None:
    """In proportion to the weights, or even where they are all zero."""
    out[0] = 1
    for state in states:
        total = 0.0
        for sequence in range(state.first, state.first + state.actions):
            total += weights[sequence]
        for sequence in range(state.first, state.first + state.actions):
            out[sequence] = weights[sequence] / total if total else 1 / state.actions


@kernel
def _multiply_down(states: Array, reach: Array) -> None:
    for state in states:
        for sequence in range(state.first, state.first + state.actions):
            reach[sequence] *= reach[state.parent]


@kernel
def _best_value(states: Array, seat: int, values: Array) -> float:
    for state in states[::-1]:
        if state.seat == seat:
            best = values[state.first]
            for sequence in range(state.first, state.first + state.actions):
                best = max(best, values[sequence])
            values[state.parent] += best
    return float(values[0])


@kernel
def _add_regrets(states: Array, seat: int, strategy: Array, values: Array, regrets: Array) -> None:
    for state in states[::-1]:
        if state.seat == seat:
            expected = 0.0
            for sequence in range(state.first, state.first + state.actions):
                expected += strategy[sequence] * values[sequence]
            for sequence in range(state.first, state.first + state.actions):
                regrets[sequence] = max(regrets[sequence] + values[sequence] - expected, 0.0)
            values[state.parent] += expected


SOLVER = Solver(require_small, solve, reads_history=True)
