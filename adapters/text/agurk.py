"""Agurk in words. One move is a card."""

import re
from collections.abc import Sequence

from ...envs.agurk import Rules
from ...envs.agurk.events import Deal, Penalty, Play, Show, Trick
from ...envs.core.cards import RANK_NAMES, RANKS, parse_card
from ...envs.core.events import Event, Hand
from ...envs.core.words import seat_name
from .situation import Actions, BadMove, Situation
from .spelling import ARTICLE, CARD_OR_RANK, name_of


class AgurkSituation(Situation):
    move_pattern = re.compile(
        r"(?:\b(?:play|lay|lead|discard|choose|pick|go)(?:ing)?(?: with)?:? |^)"
        rf"{ARTICLE}(?P<card>{CARD_OR_RANK})",
        re.IGNORECASE,
    )

    def __init__(self, rules: Rules, events: Sequence[Event], legal: Sequence[int]) -> None:
        super().__init__(rules, events, legal)
        self._hand: list[str] = []
        self._trick: list[Play] = []
        self._scores = [0] * rules.players
        for event in events:
            match event:
                case Hand():
                    self._hand = sorted(event.cards, key=_rank)
                case Play() | Show() if event.seat == self.seat:
                    self._hand.remove(event.card)
                case Penalty():
                    self._scores[event.seat] = event.score
            if isinstance(event, Play):
                self._trick.append(event)
            elif isinstance(event, Trick | Deal):
                self._trick = []

    def standing(self) -> list[str]:
        scores = (f"{seat_name(seat)} has {score}" for seat, score in enumerate(self._scores))
        trick = ", ".join(f"{play.card} from {play.name}" for play in self._trick)
        return [
            f"Penalty points: {', '.join(scores)}.",
            f"This trick: {trick or 'no card yet'}.",
            f"Your hand: {' '.join(self._hand) or 'empty'}",
        ]

    def moves(self) -> list[str]:
        # Of equal ranks, the game plays the lowest suit.
        firsts = {_rank(card): card for card in reversed(self._hand)}
        return [f"play {firsts[rank]}" for rank in self.legal]

    def actions(self, move: re.Match[str]) -> Actions:
        name = name_of(move["card"])
        held = [card for card in self._hand if name in (card, card[:-1])]
        if not held:
            raise BadMove(f"there is no {name} in your hand")
        if (rank := _rank(held[0])) not in self.legal:
            raise BadMove(f"a {RANK_NAMES[rank]} cannot follow in this trick")
        return (rank,)


def _rank(card: str) -> int:
    return parse_card(card) % RANKS


SITUATION = AgurkSituation
