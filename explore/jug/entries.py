"""Jug in the terminal: its prompts, moves as people type them, and why a wrong one is wrong."""

from collections.abc import Sequence

from ...envs.core.board import Board
from ...envs.core.cards import RANK_NAMES
from ...envs.core.typed import held, read_cards, words_of
from ...envs.core.words import counted
from ...envs.jug import View
from ..narration import by_seat

TYPING = (
    "Type draw, or the cards to lay, such as 7c or 10 H, and then the rank to announce; "
    "7c 2d say q does both, and back takes the cards back. Answer with a call's first letter."
)


def situation(view: View, names: Sequence[str]) -> list[str]:
    return [
        f"The suit is {view.suit} ({view.face_up}). Stock {view.stock}, pile {view.pile}.",
        f"Cards - {by_seat(names, view.hand_sizes)}",
        f"Your hand: {' '.join(view.hand)}",
    ]


def prompt(view: View, legal: list[str]) -> str:
    if view.answering:
        return f"Answer ({', '.join(legal)})"
    if view.picked:
        return f"Laying {' '.join(view.picked)}. Say which rank of {view.suit}"
    return "Lay cards, or draw" if "draw" in legal else "Lay cards"


def as_claim(text: str) -> str:
    return text if "say" in words_of(text) else f"say {text}"


def read_moves(board: Board, text: str) -> list[str]:
    view = board.view(board.to_act)
    if view.answering:
        return [_answer(board, text)]
    words = words_of(text)
    if words in (["draw"], ["d"]):
        return [_draw(board, view)]
    if "say" not in words:
        return _picks(board, view, text)
    split = words.index("say")
    cards, claim = " ".join(words[:split]), " ".join(words[split + 1 :])
    picks = [] if view.picked and not cards else _picks(board, view, cards)
    return [*picks, _claim(board.after(picks), view, claim)]


def _answer(board: Board, text: str) -> str:
    typed = "".join(words_of(text))
    for move in board.legal:
        if typed and move.lower().replace(" ", "").startswith(typed):
            return move
    raise ValueError(f"a lay awaits an answer: {' or '.join(board.legal)}")


def _draw(board: Board, view: View) -> str:
    if "draw" in board.legal:
        return "draw"
    if view.picked:
        raise ValueError("there is no drawing once a card is picked")
    allowed = counted(view.draws[board.state["seat"]], "draw")
    raise ValueError(f"a turn allows {allowed}" if view.stock else "the stock is empty")


def _picks(board: Board, view: View, text: str) -> list[str]:
    picked = list(view.picked)
    for name in read_cards(text):
        card, *others = held(view.hand, name)
        if others:
            raise ValueError(f"{name} could be {' or '.join([card, *others])}; add the suit")
        if card in picked:
            raise ValueError(f"{card} is picked twice")
        picked.append(card)
    if len(picked) == len(view.picked):
        raise ValueError(f"name a card to lay, such as {view.hand[0]}")
    if len(picked) > (limit := board.state["max_cards"]):
        raise ValueError(f"{len(picked)} cards are too many; a turn may lay {limit}")
    return [f"pick {card}" for card in picked[len(view.picked) :]]


def _claim(board: Board, view: View, text: str) -> str:
    ranks = [rank for rank in RANK_NAMES if f"say {rank}" in board.legal]
    try:
        (card,) = read_cards(text)
        return f"say {ranks[ranks.index(card.removesuffix(view.face_up[-1]))]}"
    except ValueError:
        raise ValueError(f"say one rank of {view.suit}: {' '.join(ranks)}") from None
