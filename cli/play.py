"""`jugurk play`: one game against agents, in the terminal."""

import argparse
import sys
import textwrap
from typing import Any

from ..envs.core.board import is_pick
from ..envs.core.replay import new_path
from ..envs.core.typed import words_of
from ..envs.core.words import counted
from ..explore.entries import read_moves
from ..explore.narration import narrate
from ..explore.series import Series
from .flags import Parser, rules_from

_WIDTH = 79
_HINTED_MOVES = 4
_TYPING = {
    "jug": "Type draw, or the cards to lay, such as 7c or 10 H, and then the rank to announce; "
    "7c 2d say q does both, and back takes the cards back. Answer with a call's first letter.",
    "agurk": "Type a card or just its rank, such as 7c, 10 H or q.",
}
_COMMANDS = "Type help for the rules, hint for advice, or quit."


def add_arguments(parser: Parser) -> None:
    parser.add_game()
    parser.add_argument(
        "--against",
        metavar="AGENT",
        action="append",
        help="the opponent (default: trained); repeat it to name one for each other seat",
    )
    parser.add_argument("--seed", metavar="S", type=int, help="fixes the deals and the agents")
    parser.add_argument("--seat", metavar="N", type=int, default=0, help="your seat; 0 starts")
    parser.add_argument("--save", metavar="FILE", help="save the game as a replay")


def run(arguments: argparse.Namespace) -> None:
    path = None if arguments.save is None else new_path(arguments.save)
    against = arguments.against or "trained"
    series = Series(rules_from(arguments), against, arguments.seat, arguments.seed)
    print(f"{arguments.game.title()}: {', '.join(series.names)}. Seed {series.seed}.")
    print(_COMMANDS)
    try:
        _tell(series, series.new_game())
        while series.board.to_act is not None:
            print(f"\n{_situation(series)}")
            _tell(series, series.play(_ask(series)))
    except EOFError:
        print()
    finally:
        if path:
            series.replay().save(path)
            print(f"Saved {path}.")


def _tell(series: Series, views: list[Any]) -> None:
    for view in views:
        for line in narrate(series.game, view, series.names):
            print(f"  {line.text}", *(f"[{mark}]" for mark in line.marks))


def _situation(series: Series) -> str:
    view = series.board.view(series.seat)
    if series.game.name == "jug":
        table = f"The suit is {view.suit} ({view.face_up}). Stock {view.stock}, pile {view.pile}."
        label, numbers = "Cards", view.hand_sizes
    else:
        table = f"Round {view.round}, playing to {counted(view.limit, 'point')}."
        label, numbers = "Points", view.scores
    seats = ", ".join(f"{name}: {n}" for name, n in zip(series.names, numbers, strict=True))
    hand = textwrap.fill(f"Your hand: {' '.join(view.hand)}", _WIDTH, subsequent_indent=" " * 11)
    return f"{table}\n{label} - {seats}\n{hand}"


def _ask(series: Series) -> list[str]:
    """Prompt until the person has made a whole move. Leaving raises `EOFError`."""
    picks: list[str] = []
    while True:
        board = series.board.after(picks)
        prompt = _prompt(board.view(series.seat), board.legal)
        # Python has no standard input at all if it was closed before the start.
        text = input(prompt) if sys.stdin else "quit"
        words = words_of(text)
        match words:
            case ["quit" | "exit"]:
                raise EOFError
            case ["help" | "rules" | "?"]:
                for paragraph in [*series.game.rulebook(series.rules), _TYPING[series.game.name]]:
                    print(textwrap.fill(paragraph, _WIDTH), end="\n\n")
            case ["hint"]:
                likely = list(series.hint(picks).probabilities.items())[:_HINTED_MOVES]
                moves = ", ".join(f"{move} {chance:.0%}" for move, chance in likely if chance)
                print(f"{series.coach.name} would choose: {moves}")
            case ["back"] if picks:
                picks = []
            case _:
                try:
                    is_claim = picks and "say" not in words
                    picks += read_moves(board, f"say {text}" if is_claim else text)
                except ValueError as error:
                    print(f"{str(error)[:1].upper()}{str(error)[1:]}.")
                    continue
                if not is_pick(picks[-1]):
                    return picks


def _prompt(view: Any, legal: list[str]) -> str:
    if hasattr(view, "to_match"):
        task = f"Match the {view.to_match}" if view.to_match else "Lead"
        return f"{task} ({' '.join(move.removeprefix('play ') for move in legal)})> "
    if view.answering:
        return f"Answer ({', '.join(legal)})> "
    if view.picked:
        return f"Laying {' '.join(view.picked)}. Say which rank of {view.suit}> "
    return "Lay cards, or draw> " if "draw" in legal else "Lay cards> "
