"""`trained` alone against a field of each agent of the ladder, at every table size."""

import argparse

from ablations import SEED, shown

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

TABLES = {
    **{f"jug-{n}": jug.Rules(players=n) for n in range(2, 6)},
    **{f"hide-{n}": jug.Rules(players=n, variant="hide") for n in range(2, 6)},
    **{f"agurk-{n}": agurk.Rules(players=n) for n in range(2, 9)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--games", type=int, default=20_000)
    parser.add_argument("--search-games", type=int, default=200, help="`search` is slow")
    arguments = parser.parse_args()
    print("| table | against `heuristic` | against `search` | the hardest of the others |")
    print("| --- | --- | --- | --- |")
    for table in arguments.only:
        rules, cells, means = TABLES[table], {}, {}
        for name in agents.names(rules):
            games = {"heuristic": arguments.games, "search": arguments.search_games}
            if name != "trained":
                match = play_match("trained", name, rules, games.get(name, 2000), SEED)
                cells[name], means[name] = (
                    shown(match.mean_return, match.interval),
                    match.mean_return,
                )
        hardest = min(means.keys() - {"heuristic", "search"}, key=means.__getitem__)
        row = (table, cells["heuristic"], cells["search"], f"`{hardest}` {cells[hardest]}")
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
