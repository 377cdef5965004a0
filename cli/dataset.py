"""`jugurk dataset`."""

import argparse

from ..evaluation import write_dataset
from .flags import Parser, rules_from, typed
from .jobs import add_agents, agents_from


def add_arguments(parser: Parser) -> None:
    parser.add_game()
    add_agents(parser, "one, to play itself, or several")
    parser.add_argument(
        "--games", type=typed, default=10_000, metavar="N", help="games in all (10000)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="chooses the deals (0)")
    parser.add_argument("--history", type=typed, metavar="N", help="add N events to each row")
    parser.add_argument("--out", metavar="DIR", required=True, help="a new folder for the files")


def run(arguments: argparse.Namespace) -> None:
    rules = rules_from(arguments)
    dataset = write_dataset(
        agents_from(arguments, rules),
        rules,
        arguments.out,
        arguments.games,
        arguments.seed,
        history=arguments.history,
        series=arguments.series,
        progress=True,
    )
    print(f"{dataset.decisions:,} decisions from {dataset.games:,} games are in {arguments.out}")
    for name, counts in dataset.counts.items():
        print(f"{name}: " + ", ".join(f"{each} {count:,}" for each, count in counts.items()))
