"""`jugurk clone`."""

import argparse

from ..agents.neural.encoding import ENCODINGS
from ..training.cloning.clone import Clone, clone
from .flags import Parser, typed


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a folder that `jugurk dataset` wrote")
    add("--out", metavar="DIR", required=True, help="a new folder for the agent")
    add("--agent", metavar="NAME", help="learn only from this agent's rows")
    add("--visitor", metavar="ID", help="learn only from this visitor's rows")
    add(
        "--encoding",
        choices=ENCODINGS,
        type=str.lower,
        help="what the network sees (symmetric, or plain if that leaves out over 1%% of the moves)",
    )
    add("--hidden", type=typed, nargs="+", default=(64, 64), metavar="N", help="widths (64 64)")
    add("--history", type=typed, metavar="N", help="events that it reads (all that the rows have)")
    add("--max-rows", type=typed, default=250_000, metavar="N", help="rows to use (250000)")
    add("--seed", type=int, default=0, metavar="S", help="chooses the test games and weights (0)")
    add("--json", action="store_true", help="print the results as JSON")


def run(arguments: argparse.Namespace) -> None:
    result = clone(
        arguments.dataset,
        arguments.out,
        agent=arguments.agent,
        visitor=arguments.visitor,
        encoding=arguments.encoding,
        hidden=arguments.hidden,
        history=arguments.history,
        max_rows=arguments.max_rows,
        seed=arguments.seed,
        progress=True,
    )
    print(result.to_json() if arguments.json else _report(result), end="")


def _report(result: Clone) -> str:
    spread = " (95% interval {:.1%} to {:.1%})".format(*result.interval) if result.interval else ""
    return (
        f"Read {result.decisions:,} decisions in {result.games:,} games. The {result.encoding} "
        f"encoding leaves out the moves of {result.left_out:,}.\n"
        f"Accuracy on {result.test_games:,} games that it did not see: "
        f"{result.accuracy:.1%}{spread}\n"
        f"Always making the most popular legal move: {result.baseline_accuracy:.1%}\n"
        f"The agent is in {result.folder}\n"
    )
