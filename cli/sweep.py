"""`jugurk sweep`."""

import argparse

from ..evaluation.display import FIGURES, Section, figures, shown
from ..training.sweep import Sweep, run_sweep
from .flags import Parser
from .jobs import add_job_flags, print_tables


def add_arguments(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE.toml", help="a training config with a [grid] table")
    parser.add_argument(
        "--out", metavar="DIR", required=True, help="a new folder for the runs and the table"
    )
    add_job_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    sweep = run_sweep(
        arguments.file,
        arguments.out,
        resume=arguments.resume,
        engine=arguments.engine,
        workers=arguments.workers,
        progress=True,
    )
    if arguments.json:
        print(sweep.to_json(), end="")
    else:
        games, seed = sweep.evaluation["games"], sweep.evaluation["seed"]
        print_tables(f"{sweep.game.title()}, {games:,} games a run, seed {seed}", [_table(sweep)])


def _table(sweep: Sweep) -> Section:
    labels = ["run", *sweep.grid]
    rows = [
        [
            *(str(row[name]) for name in labels),
            *(["-", "-", row["error"]] if row["error"] else figures(row)),
            shown(row["seeds_mean"], "+z.3f"),
            shown(row["seeds_deviation"], ".3f"),
        ]
        for row in sweep.results
    ]
    header = [*labels, *FIGURES, "seeds' mean", "deviation"]
    return Section(f"Against {sweep.evaluation['opponent']}", "", header, rows, len(labels))
