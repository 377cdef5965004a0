"""What a seat is told."""

from ...envs.core.game import game_of
from ...envs.core.words import counted, seat_name
from .situation import BadMove, Situation

RECALL = 1000
"""By default, the story holds this many of the latest events."""


def prompt(situation: Situation, recall: int = RECALL) -> str:
    """What changes least comes first, as servers and models keep their work on a known start."""
    rules, story = situation.rules, situation.story()
    if (left_out := len(story) - recall) > 0:
        story[:left_out] = [f"({counted(left_out, 'earlier event')} left out.)"]
    parts = [
        [f"You are playing the card game {rules.game.title()}. Play to win."],
        game_of(rules).rulebook(rules),
        [
            "A card is written as its rank and suit: 7C, 10D, QH, AS. Play passes from each "
            "player to the next higher number. Only you see your hand and what stands in square "
            "brackets, and nobody at the table sees your reply.",
            f"There are {rules.players} players, and you are {seat_name(situation.seat)}.",
        ],
        ["The game so far:", *story],
        situation.standing(),
        _question(situation),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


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
