"""Patterns for cards as people and models write them. They need `re.IGNORECASE`."""

import re

from ...envs.core.cards import RANK_NAMES, SUIT_LETTERS, SUIT_WORDS

_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_RANKS = dict(zip((*_NUMBERS, "jack", "queen", "king", "ace"), RANK_NAMES, strict=True))
_RANKS |= {"t": "10", "deuce": "2"} | {name.lower(): name for name in RANK_NAMES}
_SUITS = "|".join(SUIT_WORDS)
_RANK = "|".join(sorted(_RANKS, key=len, reverse=True))

ARTICLE = r"(?:(?:the|my|an?) )?"
CARD = rf"\b(?:{_RANK})(?:[ -]?[{SUIT_LETTERS}]|(?:[ -]of)?[ -]?(?:{_SUITS}))\b"
# Before another word, "a" is the article.
RANK = rf"\b(?!a (?!or\b)\w)(?:{_RANK})\b(?! of\b)"
CARD_OR_RANK = rf"(?:{CARD}|{RANK})"

_PARTS = re.compile(rf"({_RANK})(?:(?:[ -]of)?[ -]?([a-z])[a-z]*)?", re.IGNORECASE)


def name_of(spelling: str) -> str:
    """`QH` for a match of `CARD`, and `Q` for one of `RANK`."""
    parts = _PARTS.fullmatch(spelling)
    assert parts
    return _RANKS[parts[1].lower()] + (parts[2] or "").upper()


def cards_in(text: str) -> list[str]:
    return [name_of(spelling) for spelling in re.findall(CARD, text, re.IGNORECASE)]
