"""`jugurk tournament`."""

import argparse
import sys

from ..envs.core.words import counted
from ..evaluation import Tournament, TournamentError, play_tournament
from ..evaluation.display import headline, sections
from .flags import Parser, rules_from, typed
from .jobs import add_job_flags, print_tables


def add_arguments(parser: Parser) -> None:
    parser.add_game()
    parser.add_argument(
        "agents",
        metavar="AGENT",
        nargs="+",
        help="two or more: a built-in name, a checkpoint, a run folder or module:factory",
    )
    parser.add_argument(
        "--games", type=typed, default=10_000, metavar="N", help="games in each pairing (10000)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="chooses the deals (0)")
    parser.add_argument("--mixed", action="store_true", help="also play mixed tables")
    parser.add_argument("--out", metavar="DIR", help="a new folder for JSON, CSV and a report")
    add_job_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    try:
        tournament = play_tournament(
            arguments.agents,
            rules_from(arguments),
            arguments.games,
            arguments.seed,
            mixed=arguments.mixed,
            out=arguments.out,
            resume=arguments.resume,
            engine=arguments.engine,
            workers=arguments.workers,
            progress=True,
        )
    except TournamentError as error:
        finished = len(error.tournament.results)
        if not finished:
            raise
        _show(error.tournament, arguments)
        place = f"in {arguments.out}" if arguments.out else "on standard output"
        raise ValueError(f"{error} ({counted(finished, 'finished pairing')} {place})") from error
    _show(tournament, arguments)
    if arguments.out:
        print(f"The report and the tables are in {arguments.out}", file=sys.stderr)


def _show(tournament: Tournament, arguments: argparse.Namespace) -> None:
    if arguments.json:
        print(tournament.to_json(), end="")
    else:
        print_tables(headline(tournament), sections(tournament))
