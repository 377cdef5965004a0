"""Solve jug.SMALL by CFR+, and judge every built-in agent exactly there and in jug.MEDIUM."""

import argparse
import dataclasses
import itertools
import time
import warnings

import numpy as np
from sequence_form import Tree, best_response, cfr_plus, reach_of, tree_of

from jugurk import agents
from jugurk.agents.jug.equilibrium import save_table
from jugurk.envs import jug
from jugurk.evaluation import exact_best_response, play_match
from jugurk.evaluation.jug.exact import Walk

SEED = 2026
# Rarer moves are the average's memory of its first iterations.
NEGLIGIBLE = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=1000)
    parser.add_argument("--write", action="store_true", help="store the agent `equilibrium`")
    arguments = parser.parse_args()
    tree = tree_of(jug.SMALL)
    print(f"{tree.histories:,} histories and {len(tree.states):,} information states")
    for iterations in (10, 30, 100, arguments.iterations):
        strategy = cfr_plus(tree, iterations)
        print(f"{iterations} iterations: {best_response(tree, strategy)}")
    if arguments.write:
        write(tree, strategy * (strategy > NEGLIGIBLE))
    print(play_match("equilibrium", "equilibrium", jug.SMALL, 100_000, SEED).behaviour)
    warnings.filterwarnings("ignore", "the agent .* was not trained for")
    print(f"`equilibrium` gives up {exact_best_response('equilibrium', jug.SMALL).gain:.1e}")
    print("| agent | `SMALL` | `MEDIUM` | seconds of CPU |\n| --- | --- | --- | --- |")
    for name in sorted({*agents.names(jug.MEDIUM)} - {"search"}):
        small, began = exact_best_response(name, jug.SMALL).gain, time.process_time()
        medium, seconds = exact_best_response(name, jug.MEDIUM).gain, time.process_time() - began
        print(f"| `{name}` | {small:.6f} | {medium:.6f} | {seconds:.0f} |", flush=True)
    print_sizes()


class Even:
    """Tries every move, and so makes the longest walk of its kind."""

    def __init__(self, history: int) -> None:
        self.history = history

    def probabilities(self, observations: np.ndarray, masks: np.ndarray, *_: object) -> np.ndarray:
        return masks / masks.sum(axis=1, keepdims=True)


def print_sizes() -> None:
    print("| turns | symmetric | history | moves, estimated |\n| --- | --- | --- | --- |")
    for turns, symmetric, history in [
        *itertools.product([4], [True, False], [0, 32]),
        (5, True, 0),
    ]:
        rules = dataclasses.replace(jug.MEDIUM, max_turns=turns)
        walk = Walk(agents.make(Even(history), rules), rules)
        walk.victim.is_symmetric = symmetric
        print(f"| {turns} | {symmetric} | {history} | {walk.estimate_moves():,.0f} |")


def write(tree: Tree, strategy: np.ndarray) -> None:
    masks = np.concatenate([masks for _, _, masks, _ in tree.decisions(history=0)])
    probabilities = np.zeros(masks.shape)
    probabilities[masks != 0] = strategy[1:]
    is_reached = reach_of(tree, strategy)[tree.states["parent"]] > 0
    is_even = np.isclose(probabilities.max(axis=1), 1 / tree.states["actions"])
    kept = is_reached & ~is_even
    save_table(tree.states["key"][kept], probabilities[kept])


if __name__ == "__main__":
    main()
