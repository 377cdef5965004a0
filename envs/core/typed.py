"""Cards as people type them."""

import re
from collections.abc import Sequence

from .cards import (
    CARD_NAMES,
    RANK_NAMES,
    RANK_WORDS,
    SUIT_LETTERS,
    SUIT_SYMBOLS,
    SUIT_WORDS,
    parse_card,
    parse_rank,
)

_SUITS = {
    spelling: letter
    for letter, symbol, word in zip(SUIT_LETTERS, SUIT_SYMBOLS, SUIT_WORDS, strict=True)
    for spelling in (letter.lower(), symbol, word, word.removesuffix("s"))
}
_RANKS = dict(zip(RANK_WORDS, RANK_NAMES, strict=True))
_FILLERS = {"pick", "play", "lay", "call", "of", "and", "the"}
_PUNCTUATION = re.compile(r"[\s,;.!\ufe0e\ufe0f\ufeff]+")


def words_of(text: str) -> list[str]:
    """In lower case, without punctuation or words such as `of` and `play`."""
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


def held(hand: Sequence[str], name: str) -> list[str]:
    """The cards of `hand` that a card's or a rank's name fits. There is at least one."""
    cards = [card for card in hand if name in (card, card[:-1])]
    if not cards:
        raise ValueError(f"there is no {name} in the hand, which is {' '.join(hand)}")
    return cards


def _card_or_rank(spelling: str) -> str:
    try:
        return RANK_NAMES[parse_rank(spelling)]
    except ValueError:
        return CARD_NAMES[parse_card(spelling)]
