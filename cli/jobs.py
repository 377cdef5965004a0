"""What the commands for long jobs share: their flags, and printing tables."""

import argparse
import contextlib
import sys
from collections.abc import Iterable

from rich.console import Console

from ..agents.registry import AgentSpec, read_once
from ..common.documents import printable
from ..common.jobs.engines import ENGINES
from ..envs.core.game import GameRules
from ..evaluation.entrants import DEFAULT_GAMES
from ..evaluation.tournament.display import Section
from .flags import Parser, typed

_PIPE_WIDTH = 400


def add_agents(parser: Parser, how_many: str, nargs: str = "+") -> None:
    parser.add_argument(
        "agents",
        metavar="AGENT",
        nargs=nargs,
        help=f"{how_many}: a built-in name, a checkpoint, a run folder, module:factory, "
        "chat@MODEL or local@NAME; options may follow, as in module:factory,depth=3",
    )
    parser.add_argument(
        "--series", type=typed, default=1, metavar="N", help="games that an agent remembers (1)"
    )
    parser.add_argument(
        "--network", metavar="MODULE:CLASS", help="for checkpoints of a network of your own"
    )


def add_games(parser: Parser, meaning: str) -> None:
    meaning = f"{meaning} ({DEFAULT_GAMES}; with chat@MODEL there is no default)"
    parser.add_argument("--games", type=typed, default=DEFAULT_GAMES, metavar="N", help=meaning)


def agents_from(arguments: argparse.Namespace, rules: GameRules) -> list[AgentSpec]:
    with contextlib.redirect_stdout(sys.stderr):
        read = {name: read_once(name, rules, arguments.network) for name in arguments.agents}
    return [read[name] for name in arguments.agents]


def add_job_flags(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--resume", action="store_true", help="continue the work in --out")
    parser.add_argument(
        "--engine", choices=ENGINES, default="local", type=str.lower, help="where the work runs"
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes on this machine (enough for every core)"
    )


def print_tables(headline: str, sections: Iterable[Section], conclusion: str = "") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(headline)
    for section in sections:
        console.print()
        console.print(section)
    if conclusion:
        console.print(f"\n{printable(conclusion)}")
