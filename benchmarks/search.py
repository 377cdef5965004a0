"""How long `search` takes over a move, and how it does against `heuristic`."""

import argparse
import time

from harness import print_table

from jugurk import agents
from jugurk.common.arrays import Array
from jugurk.envs import agurk, jug
from jugurk.envs.core.game import GameRules
from jugurk.evaluation import play_match

TABLES = {
    "agurk-2": agurk.Rules(players=2),
    "agurk-4": agurk.Rules(players=4),
    "jug-2": jug.Rules(players=2),
}


class Timed:
    """Counts processor time, and the moves that were not forced."""

    def __init__(self, agent: agents.Agent) -> None:
        self.agent = agent
        self.seconds = 0.0
        self.moves = 0

    def probabilities(self, observations: Array, masks: Array) -> Array:
        began = time.process_time()
        answer = self.agent.probabilities(observations, masks)
        self.seconds += time.process_time() - began
        self.moves += int((masks.sum(axis=1) > 1).sum())
        return answer


def measure(rules: GameRules, budget: int | None, games: int, seed: int) -> list[str]:
    # Compile before the clock starts.
    play_match("search@1", "heuristic", rules, games=1, seed=seed)
    search = agents.make("search", rules, seed, budget=budget)
    timed = Timed(search)
    match = play_match(timed, "heuristic", rules, games=games, seed=seed)
    low, high = match.interval
    return [
        f"{vars(search.policy)['budget']:,}",
        f"{1000 * timed.seconds / timed.moves:.2f}",
        f"{match.games:,}",
        f"{match.win_rate:.1%}",
        f"{match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--budgets", nargs="+", type=int, default=[None])
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    heads = ("game-seats", "budget", "ms a move", "games", "win rate", "mean return (95%)")
    rows = (
        [table, *measure(TABLES[table], budget, arguments.games, arguments.seed)]
        for table in arguments.tables
        for budget in arguments.budgets
    )
    print_table(heads, rows)


if __name__ == "__main__":
    main()
