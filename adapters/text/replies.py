"""From a reply, as models really write them, to the one move that it ends on."""

import re
import unicodedata
from typing import NamedTuple

from ...envs.core.cards import SUIT_LETTERS, SUIT_SYMBOLS
from .situation import Actions, BadMove, Situation
from .spelling import ARTICLE, CARD_OR_RANK

MAX_ANSWER = 10_000
"""Only the last so many characters of a reply are read."""

_SYMBOLS = str.maketrans(
    SUIT_SYMBOLS + "♧♢♡♤❤\u2019", SUIT_LETTERS * 2 + "H'", "\ufe0e\ufe0f\ufeff\u200b"
)
_LABELS = "move|answer|action|choice|decision"
_OPENING = re.compile(rf"<(?:{_LABELS})>|\\boxed\b|[\"'](?:{_LABELS})[\"'] ?:", re.IGNORECASE)
_DECORATION = re.compile(
    r"</\w+>|\\\w+|```\w*$|(?<!\w)'|'(?!\w)|[^\w\n.,;:!?'/&+-]|_", re.MULTILINE
)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] ))[ -]*(?:(?:so|my|the|final|best|chosen),? )*"
    rf"(?:{_LABELS})(?: is)? ?(?::|$)|(?-i:(?<=[a-z,]) MOVE ?:)",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?:\n|(?<=[.!?]) )(?![\s-]*or\b)", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\b(?:not|never|cannot|than|instead of)|n't)(?: \w+){0,2} $", re.I)
_HEDGE = re.compile(r"\b(?:if|would|could|might|may|calling|risky|later|next)\b|\?", re.I)
_ALTERNATIVE = re.compile(rf",? ?(?:\bor\b|/) ?(?:as )?{ARTICLE}{CARD_OR_RANK}", re.IGNORECASE)
_ASIDE = re.compile(r"\((?=[a-z]{2})|[\u2013\u2014]")
_EXPLANATION = re.compile(r"(?: - | since | because )(?!.*\b(?:or|instead)\b)", re.IGNORECASE)
_FILLER = re.compile(r"\b(?:i'll|i|will|choose|to|so|\d)\b|\W", re.IGNORECASE)


class _Sentence(NamedTuple):
    moves: list[re.Match[str]]
    is_bare: bool
    """It holds nothing but its moves."""
    is_firm: bool


def read_move(reply: str, situation: Situation) -> Actions:
    """The actions of the reply's last answer, or a `BadMove` that names the cause."""
    readings: dict[Actions | str, Actions | BadMove] = {}
    moves = _last_answer(_plain(reply), situation.move_pattern)
    for move in moves:
        try:
            actions = situation.actions(move)
            readings[actions] = actions
        except BadMove as fault:
            readings[str(fault)] = fault
    if not readings:
        raise BadMove("it holds no move", "unreadable")
    if len(readings) > 1 or any(_ALTERNATIVE.match(each.string, each.end()) for each in moves):
        raise BadMove("its answer holds more than one move", "ambiguous")
    (reading,) = readings.values()
    if isinstance(reading, BadMove):
        raise reading
    return reading


def _plain(reply: str) -> str:
    """Words and punctuation, without a model's thinking or any markup."""
    text = reply.rpartition("</think>")[2].partition("<think>")[0].rstrip()[-MAX_ANSWER:]
    text = unicodedata.normalize("NFKC", "\n".join(text.splitlines())).translate(_SYMBOLS)
    text = _DECORATION.sub(" ", _ASIDE.sub(" - ", _OPENING.sub("\nmove:", text)))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip(" -"))


def _last_answer(text: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """What follows the last label such as `MOVE:`, or else the last sentence with a move."""
    *before, text = _LABEL.split(text)
    parts = (" ".join(part.split()) for part in _SENTENCE_END.split(text))
    sentences = [_sentence(part, pattern) for part in parts if re.search(r"\w", part)]
    found = [index for index, sentence in enumerate(sentences) if sentence.moves]
    if not found:
        return []
    firm = [index for index in found if sentences[index].is_firm] or found
    first = last = 0 if before and found[0] == 0 else firm[-1]
    # A list of moves is one answer.
    while sentences[first].is_bare and first and sentences[first - 1].is_bare:
        first -= 1
    while last + 1 < len(sentences) and sentences[last + 1].is_bare:
        last += 1
    # So is a move that opens the reply, with whatever the explanation then decides.
    opening = sentences[:1] if sentences[0].is_bare and not sentences[last].is_bare else []
    return [move for each in opening + sentences[first : last + 1] for move in each.moves]


def _sentence(text: str, pattern: re.Pattern[str]) -> _Sentence:
    moves = [
        move
        for move in pattern.finditer(text)
        if not _NEGATION.search(text, max(move.start() - 40, 0), move.start())
    ]
    why = moves and _EXPLANATION.search(text, moves[0].end())
    if why and _other_words(text[why.end() :], pattern):
        moves, text = [move for move in moves if move.end() <= why.start()], text[: why.start()]
    return _Sentence(
        moves, bool(moves) and not _other_words(text, pattern), not _HEDGE.search(text)
    )


def _other_words(text: str, pattern: re.Pattern[str]) -> str:
    return _FILLER.sub("", pattern.sub(" ", text))
