"""OpenSpiel's CFR+ on small Jug, and its exploitability beside our exact best response."""

import argparse
import itertools
from typing import Any

from open_spiel.python.algorithms.cfr import CFRPlusSolver
from open_spiel.python.algorithms.exploitability import exploitability

from jugurk import agents
from jugurk.adapters import openspiel
from jugurk.envs import agurk, jug
from jugurk.evaluation import exact_best_response
from jugurk.evaluation.agurk import exact

SOLVED, AGREED = 0.005, 1e-6
ITERATIONS_A_CHECK = 10


def solved_by_cfr_plus(game: Any) -> tuple[str, Any, float]:
    solver = CFRPlusSolver(game)
    for iteration in itertools.count(1):
        solver.evaluate_and_update_policy()
        if iteration % ITERATIONS_A_CHECK == 0:
            policy = solver.average_policy()
            if (gain := exploitability(game, policy)) < SOLVED:
                break
    return f"OpenSpiel's CFR+, {iteration} iterations", policy, gain


def row(game: str, agent: str, theirs: float, ours: float) -> None:
    print(
        f"| {game} | {agent} | {theirs:.8f} | {ours:.8f} | {abs(theirs - ours):.0e} |", flush=True
    )
    if abs(theirs - ours) > AGREED:
        raise SystemExit("the two solvers disagree")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=6, help="in Agurk's deck")
    ranks = parser.parse_args().ranks
    print("| game | agent | OpenSpiel | jugurk | difference |\n| --- | --- | --- | --- | --- |")
    game = openspiel.game(jug.SMALL)
    name, policy, theirs = solved_by_cfr_plus(game)
    ours = exact_best_response(openspiel.from_policy(policy), jug.SMALL).gain
    row("`jug.SMALL`", name, theirs, ours)
    for agent in ("random", "trained-v0"):
        theirs = exploitability(game, openspiel.to_policy(agent, jug.SMALL))
        row("`jug.SMALL`", f"`{agent}`", theirs, exact_best_response(agent, jug.SMALL).gain)
    rules = agurk.Rules(players=2, cards=3, rounds=1)
    game, deck = openspiel.game(rules, ranks=ranks), jug.Rules(ranks=ranks).deck()
    for agent in ("random", "trained-v0"):
        theirs = exploitability(game, openspiel.to_policy(agent, rules))
        ours = exact.solve(agents.make(agent, rules), rules, deck=deck).gain
        row(f"Agurk, {ranks} ranks", f"`{agent}`", theirs, ours)


if __name__ == "__main__":
    main()
