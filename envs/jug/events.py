"""Jug's events, as objects with their sentences. report.py says who learns what."""

from dataclasses import dataclass
from typing import Self

from ..core.cards import card_in_words
from ..core.events import Cards, Event, Row, card_in, cards_in
from ..core.words import counted
from .options import Rules


def answer_names(hide: bool) -> tuple[str, str, str]:
    return "accept", "JUG", "GJEMMER" if hide else "FLERE KORT"


@dataclass(frozen=True)
class Deal(Event):
    """`seat` is the dealer."""

    kind = "deal"
    face_up: str

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, str(card_in(row)))

    def __str__(self) -> str:
        return f"{self.name} deals, and {self.face_up} is face up."


@dataclass(frozen=True)
class Draw(Event):
    kind = "draw"
    card: str | None

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, card_in(row))

    def __str__(self) -> str:
        return f"{self.name} draws {self.card or 'a card'}."


@dataclass(frozen=True)
class Pick(Event):
    """The other seats have no such event."""

    kind = "pick"
    card: str

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, str(card_in(row)))

    def __str__(self) -> str:
        return f"{self.name} picks {self.card}."


@dataclass(frozen=True)
class Lay(Event):
    """`cards`, first pick first, and `lie` are `None` for the other seats."""

    kind = "lay"
    claim: str
    shows_tell: bool
    hand_before: int
    emptied: bool
    cards: Cards | None
    lie: bool | None
    """Whether JUG would be right."""
    variant: str

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        first = card_in(row, "first")
        cards = (first, *(card for card in cards_in(row) if card != first)) if first else None
        seen = bool(row["tell"]), row["hand"], bool(row["emptied"])
        lie = bool(row["lie"]) if first else None
        return cls(seat, str(card_in(row)), *seen, cards, lie, rules.variant)

    def __str__(self) -> str:
        text = f"{self.name} says {card_in_words(self.claim)}"
        if self.emptied:
            last = "its last card" if self.hand_before == 1 else f"all its {self.hand_before} cards"
            text += f", laying {last}"
        if self.shows_tell:
            text += ", and an extra card shows"
        return f"{text}.{self._truth()}"

    def _truth(self) -> str:
        if self.cards is None:
            return ""
        first, *extras = self.cards
        if extras and self.variant == "several":
            return f" [SEVERAL: {' '.join(self.cards)}]"
        mark = f" [LIE: {first}]" if self.lie else " [true]"
        return mark + (f" [HIDES: {' '.join(extras)}]" if extras else "")


@dataclass(frozen=True)
class Answer(Event):
    """`right` is `None` for "accept". The number of cards `laid` is public from here on."""

    kind = "answer"
    answer: str
    right: bool | None
    laid: int
    turned_up: Cards

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        answer = answer_names(rules.variant == "hide")[row["answer"] - 1]
        right = None if answer == "accept" else bool(row["right"])
        return cls(seat, answer, right, row["count"], cards_in(row))

    def __str__(self) -> str:
        if self.right is None:
            text = f"{self.name} accepts."
        else:
            text = f"{self.name} calls {self.answer}: {'right' if self.right else 'wrong'}."
        if self.turned_up:
            text += f" Turned up: {' '.join(self.turned_up)}."
        is_news = self.laid > max(len(self.turned_up) + (self.answer == "GJEMMER"), 1)
        return f"{text} That was {self.laid} cards." if is_news else text


@dataclass(frozen=True)
class Take(Event):
    """The loser of a call takes the pile. `cards` is `None` for the other seats."""

    kind = "take"
    count: int
    cards: Cards | None

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, row["count"], cards_in(row) or None)

    def __str__(self) -> str:
        known = f": {' '.join(self.cards)}" if self.cards else ""
        return f"{self.name} takes {counted(self.count, 'card')}{known}."


@dataclass(frozen=True)
class Truncation(Event):
    """`seat` gave the last answer."""

    kind = "truncation"
    turns: int

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, rules.max_turns)

    def __str__(self) -> str:
        return f"The game is a draw after {counted(self.turns, 'turn')}."
