"""Agurk's options."""

import dataclasses
from typing import Any, ClassVar, Literal

from ...common.options import option, whole_number
from ..core.cards import CARDS
from ..core.game import GameRules
from .rules import HIGHEST_VALUE, MAX_CARDS, MAX_LIMIT, SEATS

# Each round scores at least two points, so no game lasts this long.
_ENDLESS = SEATS * MAX_LIMIT


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(GameRules):
    """The options of a game of Agurk."""

    game: ClassVar[str] = "agurk"

    players: int = option(4, "seats at the table", 2, SEATS)
    cards: int = option(None, "cards in each hand: 7, or 6 with eight players", 3, MAX_CARDS)
    limit: int = option(21, "penalty points that make a seat the Agurk", 1, MAX_LIMIT)
    rounds: int | None = option(None, "the game also ends after this many rounds", 1)
    beat: Literal["previous", "highest"] = option("previous", "which card must be matched")
    may_duck: bool = option(False, "whether a seat may always play its lowest card")
    ties: Literal["last", "all"] = option("last", "who scores among equal last cards")
    elimination: bool = option(False, "whether the others play on without the Agurk")
    reward: Literal["win", "points"] = option("win", "reward the win, or each round's points")

    def __post_init__(self) -> None:
        if self.cards is None:
            players = whole_number("players", self.players, 2, SEATS)
            object.__setattr__(self, "cards", min(7, CARDS // players))
        super().__post_init__()
        if self.players * self.cards > CARDS:
            raise ValueError(
                f"players * cards must be at most {CARDS}, not {self.players} * {self.cards}"
            )

    def state_fields(self) -> dict[str, Any]:
        return {
            "players": self.players,
            "cards": self.cards,
            "limit": self.limit,
            "rounds": min(self.rounds or 0, _ENDLESS),
            "beat_highest": self.beat == "highest",
            "may_duck": self.may_duck,
            "ties_all": self.ties == "all",
            "elimination": self.elimination,
            "reward_points": self.reward == "points",
        }

    def largest_return(self) -> float:
        if self.reward == "win":
            return 1.0
        return float(min(self.limit - 1 + HIGHEST_VALUE, HIGHEST_VALUE * (self.rounds or _ENDLESS)))
