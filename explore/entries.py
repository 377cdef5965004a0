"""Moves as people type them, and why a wrong one is wrong."""

from typing import Any

from ..envs.core.board import Board
from ..envs.core.cards import RANK_NAMES, parse_rank
from ..envs.core.typed import held, read_cards, words_of


def read_moves(board: Board, text: str) -> list[str]:
    """The legal moves that `text` stands for, or a `ValueError` that explains it."""
    if board.to_act is None:
        raise ValueError("the game is over")
    view = board.view(board.to_act)
    if board.rules.game == "agurk":
        return [_agurk_play(board, view, text)]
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
    return [*picks, _claim(view, claim)]


def _agurk_play(board: Board, view: Any, text: str) -> str:
    cards = read_cards(text)
    ranks = [move.removeprefix("play ") for move in board.legal]
    if len(cards) != 1:
        raise ValueError(f"play one card, such as {ranks[0]}")
    rank = held(view.hand, cards[0])[0][:-1]
    if rank in ranks:
        return f"play {rank}"
    if parse_rank(ranks[-1]) < parse_rank(view.to_match):
        raise ValueError(f"nothing matches the {view.to_match}, so play the lowest: {ranks[0]}")
    raise ValueError(f"{rank} is below the {view.to_match} to match; play {' or '.join(ranks)}")


def _answer(board: Board, text: str) -> str:
    typed = "".join(words_of(text))
    for move in board.legal:
        if typed and move.lower().replace(" ", "").startswith(typed):
            return move
    raise ValueError(f"a lay awaits an answer: {' or '.join(board.legal)}")


def _draw(board: Board, view: Any) -> str:
    if "draw" in board.legal:
        return "draw"
    if view.picked:
        raise ValueError("there is no drawing once a card is picked")
    raise ValueError("a turn allows three draws" if view.stock else "the stock is empty")


def _picks(board: Board, view: Any, text: str) -> list[str]:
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


def _claim(view: Any, text: str) -> str:
    try:
        (card,) = read_cards(text)
        return f"say {RANK_NAMES[parse_rank(card.removesuffix(view.face_up[-1]))]}"
    except ValueError:
        raise ValueError(f"say one rank of {view.suit}: {' '.join(RANK_NAMES)}") from None
