"""What `tournament` and `sweep` share: the flags of long jobs, and printing tables."""

from collections.abc import Iterable

from rich.console import Console

from ..evaluation.display import Section
from ..evaluation.engines import ENGINES
from .flags import Parser

_PIPE_WIDTH = 400


def add_job_flags(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--resume", action="store_true", help="continue the work in --out")
    parser.add_argument(
        "--engine", choices=ENGINES, default="local", type=str.lower, help="where the work runs"
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes on this machine (enough for every core)"
    )


def print_tables(headline: str, sections: Iterable[Section]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(headline)
    for section in sections:
        console.print()
        console.print(section)
