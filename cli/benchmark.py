"""`jugurk benchmark`."""

import argparse
import contextlib
import sys

from ..common.documents import printable
from ..evaluation.tournament.display import Section
from ..training.benchmark import TASKS, Benchmark, run_benchmark
from ..training.benchmark.baselines import baselines_beside, overlaps, standings
from ..training.exploiters.results import UnsavedResults
from .exploit import resumable
from .flags import Parser, typed
from .jobs import add_job_flags, print_tables

_PASSED_ON = ("config", "algorithm", "seeds", "scale", "out", "resume", "engine", "workers")


def add_arguments(parser: Parser) -> None:
    parser.add_argument("task", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument(
        "agent", metavar="AGENT", nargs="?", help="a name, a checkpoint or module:factory"
    )
    parser.add_argument("--network", metavar="module:Class", help="the class of AGENT's network")
    training = parser.add_argument_group("a way of training, in place of AGENT")
    training.add_argument("--config", metavar="FILE", help="a TOML file, or a packaged config")
    training.add_argument(
        "--algorithm", metavar="NAME", help="ppo, nfsp, rnad or module:Class, over the config's"
    )
    training.add_argument("--seeds", type=typed, metavar="N", help="runs to train (3)")
    parser.add_argument(
        "--scale", type=typed, default=1.0, metavar="X", help="below 1, a shortened trial"
    )
    parser.add_argument("--out", metavar="DIR", help="a new folder for the work and the figure")
    add_job_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    agent = arguments.agent
    if arguments.network:
        if agent is None:
            raise ValueError("--network is AGENT's class; a way of training names it in its config")
        agent += f",network={arguments.network}"
    options = {name: getattr(arguments, name) for name in _PASSED_ON}
    try:
        # Whatever a user's agent prints must not end up among the results.
        with contextlib.redirect_stdout(sys.stderr), resumable(arguments.out):
            result = run_benchmark(arguments.task, agent, **options)
    except UnsavedResults as error:
        if isinstance(error.results, Benchmark):
            _show(error.results, arguments.json)
        raise
    _show(result, arguments.json)
    if arguments.out:
        print(f"The table and the figure are in {printable(arguments.out)}", file=sys.stderr)


def _show(result: Benchmark, as_json: bool) -> None:
    if as_json:
        print(result.to_json(), end="")
        return
    seeds = f", the mean of {result.training['seeds']} seeds" if result.training else ""
    rows = list(map(list, result.table()))
    tables = [Section("The score", "", ["", "value", "95% interval"], rows, 1)]
    if result.curve:
        title = "Against the steps of " + ("training" if result.training else "the attack")
        names = [name for name in ("gain", "panel_return") if name in result.curve[0]]
        rows = [
            [f"{point['steps']:,}", *(f"{point[name]:+z.3f}" for name in names)]
            for point in result.curve
        ]
        header = ["steps", *(name.replace("_", " ") for name in names)]
        tables.append(Section(title, "", header, rows, 0))
    remarks = result.cautions()
    if baselines := baselines_beside(result):
        tables.append(standings([result, *baselines])._replace(title="Beside the baselines"))
        remarks.append(overlaps([result, *baselines]))
    headline = f"{printable(result.name)} on {result.title}{seeds}"
    print_tables(headline, tables, " ".join(remarks))
