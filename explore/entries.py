"""Moves as people type them, and why a wrong one is wrong."""

import re
from typing import Any

from ..envs.core.cards import (
    CARD_NAMES,
    RANK_NAMES,
    RANK_WORDS,
    SUIT_LETTERS,
    SUIT_SYMBOLS,
    SUIT_WORDS,
    parse_card,
    parse_rank,
)
from .board import Board

_SUITS = {
    spelling: letter
    for letter, symbol, word in zip(SUIT_LETTERS, SUIT_SYMBOLS, SUIT_WORDS, strict=True)
    for spelling in (letter.lower(), symbol, word, word.removesuffix("s"))
}
_RANKS = dict(zip(RANK_WORDS, RANK_NAMES, strict=True))
_FILLERS = {"pick", "play", "lay", "call", "of", "and", "the"}
_PUNCTUATION = re.compile(r"[\s,;.!\ufe0e\ufe0f\ufeff]+")


def words_of(text: str) -> list[str]:
    return [word for word in _PUNCTUATION.split(text.lower()) if word and word not in _FILLERS]


def read_cards(text: str) -> list[str]:
    """The cards in `7c, 10 H queen of spades`. A rank without a suit stays a rank."""
    spellings: list[str] = []
    for word in words_of(text):
        if word in _SUITS and spellings:
            spellings[-1] += _SUITS[word]
        else:
            spellings.append(_RANKS.get(word, word))
    return [_card_or_rank(spelling) for spelling in spellings]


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


def _card_or_rank(spelling: str) -> str:
    try:
        return RANK_NAMES[parse_rank(spelling)]
    except ValueError:
        return CARD_NAMES[parse_card(spelling)]


def _held(view: Any, name: str) -> list[str]:
    cards = [card for card in view.hand if name in (card, card[:-1])]
    if not cards:
        raise ValueError(f"there is no {name} in the hand, which is {' '.join(view.hand)}")
    return cards


def _agurk_play(board: Board, view: Any, text: str) -> str:
    cards = read_cards(text)
    ranks = [move.removeprefix("play ") for move in board.legal]
    if len(cards) != 1:
        raise ValueError(f"play one card, such as {ranks[0]}")
    rank = _held(view, cards[0])[0][:-1]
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
        card, *others = _held(view, name)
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
