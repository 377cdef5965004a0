"""What a game adds to be played in OpenSpiel: its chance, made explicit."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ...common.arrays import Array
from ...envs.core.cards import CARDS
from ...envs.core.events import Event
from ...envs.core.game import PerGame, lacking

Drawn: TypeAlias = tuple[int, ...]
"""The chance outcomes that one action, or `NEW_GAME`, has had so far."""
Outcomes: TypeAlias = Sequence[tuple[int, float]]


class Dealer:
    """Says which chance an action calls for, and bends the game's own to fit the outcomes.

    `states` is an array of one record. The last seat deals first.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Of the parameters that the game has only in OpenSpiel."""
    outcome_names: ClassVar[Sequence[str]]

    def __init__(self, rules: Any, **parameters: Any) -> None:
        self.rules, self.parameters = rules, parameters

    def limits(self) -> tuple[int, int, int]:
        """The most actions, chance outcomes and events of one seat in a game."""
        raise NotImplementedError

    def outcomes(self, before: Array, action: int, drawn: Drawn) -> Outcomes:
        """The next chance node after `action`, or nothing if the action can now be played."""
        raise NotImplementedError

    def play(self, states: Array, action: int, drawn: Drawn) -> None:
        """Play the action so that chance falls as drawn."""
        raise NotImplementedError

    def imagine(self, events: Sequence[Event], generator: np.random.Generator) -> list[int]:
        """A random history, with its chance outcomes, in which one seat has had these events."""
        raise NotImplementedError

    def worded(self, text: str) -> str:
        """The game's own text, without whatever OpenSpiel's game leaves out."""
        return text

    def relabel(self, rows: Array) -> None:
        """The same for all of one seat's events, as records."""


DEALERS: PerGame[type[Dealer]] = PerGame("adapters.openspiel.{game}:DEALER", lacking("OpenSpiel"))


@functools.lru_cache(maxsize=4096)
def next_in_hand(supply: tuple[int, ...], held: Drawn, size: int) -> Outcomes:
    """The chances of a hand's next card, when hands are dealt in rising order.

    So each hand is reached by one path alone. `supply` counts each kind before this hand.
    """

    def hands_that_begin(cards: Drawn) -> int:
        *_, top = cards
        below = math.prod(math.comb(supply[kind], cards.count(kind)) for kind in {*cards} - {top})
        higher, missing = sum(supply[top + 1 :]), size - len(cards)
        return below * sum(
            math.comb(supply[top], cards.count(top) + more) * math.comb(higher, missing - more)
            for more in range(missing + 1)
        )

    kinds = range(max(held, default=0), len(supply))
    ways = {kind: hands_that_begin((*held, kind)) for kind in kinds}
    total = sum(ways.values())
    return [(kind, count / total) for kind, count in ways.items() if count]


def stack(states: Array, top: Sequence[int]) -> None:
    """Make these the top cards of the next shuffle."""
    states["deck"][0] = [*top, *sorted(set(range(CARDS)).difference(top))]
    states["stacked"] = len(top)


def copy_of(states: Array) -> Array:
    """NumPy copies a record one field at a time, and bytes all at once."""
    return np.frombuffer(bytearray(states.tobytes()), states.dtype)
