"""`trained` alone against a field of each agent of the ladder, at every table size."""

import argparse

from ablations import SEED, shown

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

TABLES = {
    **{f"jug-{n}": jug.Rules(players=n) for n in range(2, 6)},
    **{f"tell-{tell}": jug.Rules(tell=tell) for tell in (0.1, 0.3, 0.5)},
    **{f"hide-{n}": jug.Rules(players=n, variant="hide") for n in range(2, 6)},
    **{f"agurk-{n}": agurk.Rules(players=n) for n in range(2, 9)},
}


def row(table: str, games: int, search_deals: int, seed: int) -> str:
    rules, cells, means = TABLES[table], {}, {}
    counts = {"heuristic": games, "trained-v0": games, "search": search_deals * rules.players}
    for name in set(agents.names(rules)) - {"trained"}:
        # `search` is slow, so it has only one seat.
        sides = (name, "trained") if name == "search" else ("trained", name)
        match = play_match(*sides, rules, counts.get(name, 2000), seed)
        cells[name], means[name] = shown(match.mean_return, match.interval), match.mean_return
    hardest = min(sorted(means.keys() - counts.keys()), key=means.__getitem__)
    columns = [table, *(cells[name] for name in counts), f"`{hardest}` {cells[hardest]}"]
    return f"| {' | '.join(columns)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--games", type=int, default=20_000)
    parser.add_argument("--search-deals", type=int, default=100, help="`search` is slow")
    parser.add_argument("--seed", type=int, default=SEED)
    arguments = parser.parse_args()
    print("| table | `heuristic` | `trained-v0` | `search` alone | the hardest style |")
    print("| --- " * 5 + "|")
    for table in arguments.only:
        print(row(table, arguments.games, arguments.search_deals, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
