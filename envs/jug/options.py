"""Jug's options."""

import dataclasses
from typing import Any, ClassVar, Literal

from ...common.options import option
from ..core.cards import CARDS, RANKS, SUITS
from ..core.game import GameRules
from .rules import HAND, MAX_DRAWS, MAX_TURNS, SEATS

_MAX_HAND = 10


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
    cards: int = option(HAND, "cards dealt to each seat", 1, _MAX_HAND, added=True)
    ranks: int = option(RANKS, "the deck has only the lowest so many ranks", 2, RANKS, added=True)
    suits: int = option(SUITS, "the deck has only the first so many suits", 2, SUITS, added=True)
    max_draws: int = option(MAX_DRAWS, "the most draws in one turn", 0, MAX_DRAWS, added=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.players * self.cards >= self.ranks * self.suits:
            raise ValueError(
                f"a deck of {self.ranks} ranks in {self.suits} suits is too small to deal "
                f"{self.cards} cards to {self.players} players and turn one up"
            )

    def deck(self) -> int:
        return sum(((1 << self.ranks) - 1) << RANKS * suit for suit in range(self.suits))

    def state_fields(self) -> dict[str, Any]:
        return {
            "players": self.players,
            "hide": self.variant == "hide",
            "tell": self.tell,
            "max_cards": min(self.max_cards or CARDS, CARDS),
            "wrong_caller_lays": self.wrong_caller_lays,
            "max_turns": self.max_turns,
            "cards": self.cards,
            "max_draws": self.max_draws,
            "in_deck": self.deck(),
        }

    def largest_return(self) -> float:
        return 1.0

    def seats_reached(self) -> int:
        # A turn takes a layer and an answerer, who lays next unless it loses its turn.
        return self.max_turns + 1 if self.wrong_caller_lays else 2 * self.max_turns


SMALL = Rules(cards=1, ranks=2, suits=2, max_draws=1, max_turns=3)
"""A game small enough to solve exactly."""
MEDIUM = Rules(cards=2, ranks=3, suits=2, max_draws=1, max_turns=4)
"""A game with room to bluff, in which an agent can still be judged exactly."""
