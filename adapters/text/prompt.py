"""What a seat is told."""

import dataclasses

from ...common.options import Options, option
from ...envs.core.game import game_of
from ...envs.core.words import counted, seat_name
from .situation import BadMove, Situation

RECALL = 1000
"""By default, the story holds this many of the latest events."""

_NOTATION = (
    "A card is written as its rank and suit: 7C, 10D, QH, AS. Play passes from each "
    "player to the next higher number. Only you see your hand and what stands in square "
    "brackets, and nobody at the table sees your reply."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Prompter(Options):
    recall: int = option(RECALL, "the latest events that the prompt tells", 0)
    rulebook: bool = option(True, "whether the prompt explains the game")

    def prompt(self, situation: Situation, complaint: str = "") -> str:
        """What changes least comes first, so that servers and models can reuse their cache."""
        rules = situation.rules
        seating = f"There are {rules.players} players, and you are {seat_name(situation.seat)}."
        parts = [
            [f"You are playing the card game {rules.game.title()}. Play to win."],
            game_of(rules).rulebook(rules) if self.rulebook else [],
            [_NOTATION, seating] if self.rulebook else [seating],
            self._story(situation),
            situation.standing(),
            _question(situation),
            [complaint] if complaint else [],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _story(self, situation: Situation) -> list[str]:
        if not self.recall:
            return []
        story = situation.story()
        if (left_out := len(story) - self.recall) > 0:
            story[:left_out] = [f"({counted(left_out, 'earlier event')} left out.)"]
        return ["The game so far:", *story]


def retry(situation: Situation, fault: BadMove) -> str:
    return "\n".join(
        [f"That reply cannot be played: {fault}. Try once more.", *_question(situation)]
    )


def _question(situation: Situation) -> list[str]:
    if not situation.legal:
        return []
    return [
        "Your moves:",
        *(f"- {offer}" for offer in situation.offers()),
        "You may reason first. End your reply with one line that is MOVE: and then one move.",
    ]
