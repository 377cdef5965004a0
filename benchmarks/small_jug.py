"""Solve jug.SMALL by CFR+, and give every built-in agent's exact exploitability there."""

import argparse
import warnings

import numpy as np

from jugurk import agents
from jugurk.agents.jug.equilibrium import save_table
from jugurk.envs import jug
from jugurk.evaluation import exact_best_response, play_match
from jugurk.evaluation.jug.exact import best_response, cfr_plus, reach_of
from jugurk.evaluation.jug.tree import Tree, tree_of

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
    for name in sorted({*agents.names(jug.SMALL)} - {"search"}):
        print(f"| `{name}` | {exact_best_response(name, jug.SMALL).gain:.6f} |")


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
