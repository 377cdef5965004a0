"""Jug's options."""

import dataclasses
from typing import Any, ClassVar, Literal

from ...common.options import option
from ..core.cards import CARDS
from ..core.game import GameRules
from .rules import MAX_TURNS, SEATS


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(GameRules):
    """The options of a game of Jug."""

    game: ClassVar[str] = "jug"

    players: int = option(2, "seats at the table", 2, SEATS)
    variant: Literal["several", "hide"] = option(
        "several", "whether extra cards go on the pile or are hidden"
    )
    tell: float = option(0.25, "the chance that each extra card is noticed", 0, 1)
    max_cards: int | None = option(None, "the most cards that one turn may pick", 1)
    wrong_caller_lays: bool = option(False, "whether a wrong caller keeps its turn")
    max_turns: int = option(200, "turns, over all seats, before a draw", 1, MAX_TURNS)

    def state_fields(self) -> dict[str, Any]:
        return {
            "players": self.players,
            "hide": self.variant == "hide",
            "tell": self.tell,
            "max_cards": min(self.max_cards or CARDS, CARDS),
            "wrong_caller_lays": self.wrong_caller_lays,
            "max_turns": self.max_turns,
        }

    def largest_return(self) -> float:
        return 1.0

    def seats_reached(self) -> int:
        # A turn takes a layer and an answerer, who lays next unless it loses its turn.
        return self.max_turns + 1 if self.wrong_caller_lays else 2 * self.max_turns
