"""`trained` alone against fields of agents that it never met in training, in Jug."""

import argparse

from ablations import SEED, shown

from jugurk.envs import jug
from jugurk.evaluation import play_match
from jugurk.training.config import resolve

STYLES = ("honest", "liar", "dumper", "never-calls", "calls-jug", "calls-extra")
TABLES = {
    **{f"jug-{n}": ("jug-many", jug.Rules(players=n)) for n in range(3, 6)},
    **{f"hide-{n}": ("jug-hide", jug.Rules(players=n, variant="hide")) for n in range(2, 6)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    games = parser.parse_args().games
    for table, (config, rules) in TABLES.items():
        met = resolve("jug", config).settings.opponents
        matches = {
            name: play_match("trained", name, rules, games, SEED)
            for name in STYLES
            if name not in met
        }
        cells = [f"`{name}` {shown(m.mean_return, m.interval)}" for name, m in matches.items()]
        print(f"| {table} | {', '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
