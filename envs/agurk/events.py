"""Agurk's events, as objects with their sentences. report.py says who learns what."""

from dataclasses import dataclass
from typing import Self

from ..core.events import Event, Row, card_in
from .options import Rules


@dataclass(frozen=True)
class Deal(Event):
    """`seat` is the dealer. Rounds count from 1."""

    kind = "deal"
    round: int

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, row["round"])

    def __str__(self) -> str:
        return f"{self.name} deals round {self.round}."


@dataclass(frozen=True)
class _WithCard(Event):
    card: str

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, str(card_in(row)))


class Play(_WithCard):
    kind = "play"

    def __str__(self) -> str:
        return f"{self.name} plays {self.card}."


class Trick(_WithCard):
    kind = "trick"

    def __str__(self) -> str:
        return f"{self.name} takes the trick with {self.card}."


class Show(_WithCard):
    kind = "show"

    def __str__(self) -> str:
        return f"{self.name} shows {self.card}."


@dataclass(frozen=True)
class Penalty(Event):
    kind = "penalty"
    points: int
    score: int
    is_agurk: bool

    @classmethod
    def read(cls, seat: int, row: Row, rules: Rules) -> Self:
        return cls(seat, row["points"], row["score"], row["score"] >= rules.limit)

    def __str__(self) -> str:
        text = f"{self.name} gets {self.points} points and has {self.score}."
        return f"{text} {self.name} is the Agurk." if self.is_agurk else text
