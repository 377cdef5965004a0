"""The entry point: picks a command, and turns a user's mistake into a short message."""

import importlib
import os
import re
import sys
import warnings
from collections.abc import Sequence

from .. import __version__
from ..common.documents import printable
from ..envs.core.game import game_named
from .flags import Parser
from .terminal import ReaderLeftError, escaped_output

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "train": "train an agent",
    "tournament": "play agents against each other on shared deals",
    "dataset": "write agents' games as Parquet files, one row a decision",
    "exploit": "measure how much a best response gains against an agent",
    "play": "play a game against agents in the terminal",
    "sweep": "train over a grid of seeds and settings",
    "benchmark": "score an agent, or a way of training, by a frozen protocol",
    "clone": "fit a network to the moves in a dataset",
    "serve": "let people play against agents in a browser",
}
READER_LEFT = 1
MISTAKE = 2
INTERRUPTED = 130
_MODULE_AND_GAME = re.compile(r"[\w.]+:\w+")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or on the command line, and give its exit status."""
    with escaped_output():
        try:
            status = _run(list(sys.argv[1:] if argv is None else argv))
            print(end="", flush=True)
            return status
        except KeyboardInterrupt:
            print(file=sys.stderr)
            return INTERRUPTED
        except ReaderLeftError:
            # Python would fail again as it flushed at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return READER_LEFT
        except (ValueError, TypeError, OSError, ModuleNotFoundError, FloatingPointError) as error:
            _tell(_cause(error))
            return MISTAKE


def _run(argv: list[str]) -> int:
    parser = Parser(prog="jugurk", description="Research environments for Jug and Agurk.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        for name, summary in COMMANDS.items()
    }
    if not argv:
        parser.print_help()
        return 0
    # So that `module:factory` finds a user's file, as it does under `python`.
    sys.path.append(os.getcwd())
    # Only the chosen command is imported: some take seconds to load.
    name = parser.parse_args(argv[:1]).command
    command = importlib.import_module(f".{name}", __package__)
    if argv[1:] and _MODULE_AND_GAME.fullmatch(argv[1]):
        # This imports the user's game, so that its options become flags.
        game_named(argv[1])
    command.add_arguments(parsers[name])
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _tell(str(message))
        return int(command.run(parsers[name].parse_command(argv[1:])) or 0)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _tell(message: str) -> None:
    """Print an error or a warning, on one line."""
    line = re.sub(r"\s*\n\s*", " ", message.strip())
    # While a progress bar is drawn, Rich stands in for the escaping stream.
    print(f"jugurk: {printable(line)}", file=sys.stderr)
