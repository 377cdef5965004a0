"""A player that learns over a series which style it faces, beside a twin that forgets.

python examples/studies/style_learner.py
"""

from collections import Counter
from itertools import pairwise, product
from typing import Any

from jugurk.envs import jug
from jugurk.evaluation import Match, play_match

SAY, DRAW, ACCEPT, JUG, FLERE_KORT = 52, 65, 66, 67, 68
STYLES = ["honest", "liar", "dumper", "never-calls", "calls-jug", "calls-extra"]


class Learner:
    def __init__(self, rules: jug.Rules, seed: int | None) -> None:
        self.deserved, self.gave, self.read = Counter(), Counter(), 0

    def choose(self, view: jug.View, events: Any, legal: tuple[int, ...]) -> int:
        for lay, answer in pairwise(events[self.read :]):
            if answer.kind == "answer" and answer.seat != view.seat:
                self.gave[answer.answer] += 1
            elif answer.kind == "answer" and (answer.turned_up or answer.laid > 1):
                is_true = answer.turned_up == (lay.claim,)
                self.deserved[FLERE_KORT if answer.laid > 1 else ACCEPT if is_true else JUG] += 1
        self.read = len(events) - 1
        if view.answering and (view.lay.shows_tell or 0 in view.hand_sizes):
            return JUG if view.lay.hand_before == 1 else FLERE_KORT
        if view.answering:
            return max((JUG, ACCEPT, FLERE_KORT), key=self.deserved.__getitem__)
        suit = "CDHS".index(view.face_up[-1])
        cards = sorted((card for card in legal if card < SAY), key=lambda card: card // 13 == suit)
        # Lay all but the best card, unless that is what this opponent mostly calls.
        may_dump = 2 * self.gave["FLERE KORT"] <= self.gave.total()
        if not view.picked and cards[-1] // 13 != suit and DRAW in legal:
            return DRAW
        if not view.picked or (may_dump and len(cards) > 1):
            self.card = cards[0]
            return self.card
        return SAY + self.card % 13

    def finish(self, events: Any, reward: float) -> None:
        self.read = 0


def study(size: float = 1.0) -> dict[tuple[str, int], Match]:
    rules, matches, games = jug.Rules(max_turns=20), {}, round(2000 * size)
    # The twin is the same class in series of one game, so it is made anew for each.
    for style, series in product(STYLES, (20, 1)):
        match = play_match(Learner, style, rules, games, seed=2026, series=series)
        matches[style, series], (low, high) = match, match.interval
        print(f"{style:12} series {series:<3}{match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")
    return matches


if __name__ == "__main__":
    study()
