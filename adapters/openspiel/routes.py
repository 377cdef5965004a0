"""Where unseen cards may have gone: random routes that pass through every sighting.

A game is a list of transfers of so many cards from one place to another, and some transfers are
known to hold certain cards. Between two sightings a card needs a route, and a transfer has room
for only so many to go and so many to stay. Each route is drawn in turn, given the others. Where
too many crowd, the way gets dearer, until all fit. Cards without a route fill what is left.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

STOCK = -1
"""Where every card begins."""
_STAYS, _GOES = range(2)
_CROWDED, _DEARER, _DEAREST = 1e-3, 0.3, 1e-9
_LEAST_CHANCE = 1e-200
_SWEEPS, _MOST_SWEEPS = 3, 10_000


class Transfer(NamedTuple):
    source: int
    target: int
    size: int
    seen: tuple[int, ...] = ()
    """All of its cards, or none."""


class _Leg(NamedTuple):
    """A card lies in `place` before transfer `first`, and is seen in transfer `last`."""

    card: int
    place: int
    first: int
    last: int


def fill(
    transfers: list[Transfer], deck: list[int], generator: np.random.Generator
) -> list[list[int]]:
    """The cards of each transfer: those that were seen, or else some in random order."""
    bound = _Routes(transfers, deck, generator).settle()
    places: dict[int, list[int]] = defaultdict(list, {STOCK: list(deck)})
    moved = []
    for index, (source, target, size, seen) in enumerate(transfers):
        cards = list(seen)
        if not seen:
            free = [card for card in places[source] if card not in bound[index]]
            cards = [card for card, way in bound[index].items() if way == _GOES]
            cards += generator.permutation(free)[: size - len(cards)].tolist()
            generator.shuffle(cards)
        places[source] = [card for card in places[source] if card not in cards]
        places[target] += cards
        moved.append(cards)
    return moved


class _Routes:
    def __init__(
        self, transfers: list[Transfer], deck: list[int], generator: np.random.Generator
    ) -> None:
        self._transfers, self._generator = transfers, generator
        self._legs: list[_Leg] = []
        self._room: list[list[int]] = []
        """[transfer, way]: how many more cards can stay, or go."""
        sizes: dict[int, int] = defaultdict(int, {STOCK: len(deck)})
        last_seen = dict.fromkeys(deck, (STOCK, 0))
        for index, (source, target, size, seen) in enumerate(transfers):
            sizes[source] -= size
            sizes[target] += size
            self._room.append([sizes[source], size - len(seen)])
            for card in seen:
                self._legs.append(_Leg(card, *last_seen[card], index))
                last_seen[card] = target, index + 1
        self._squeeze = [[_CROWDED * (room > 0) for room in ways] for ways in self._room]
        """The weight of a way that is full."""

    def settle(self) -> list[dict[int, int]]:
        """For each transfer, the cards that must stay or go."""
        routes: list[list[tuple[int, int]]] = [[] for _ in self._legs]
        for sweep in range(_MOST_SWEEPS):
            for leg in self._generator.permutation(len(routes)).tolist():
                self._occupy(routes[leg], -1)
                routes[leg] = self._draw(self._legs[leg])
                self._occupy(routes[leg], 1)
            crowded = {
                (at, way) for route in routes for at, way in route if self._room[at][way] < 0
            }
            for at, way in crowded:
                dearer = self._squeeze[at][way] * _DEARER
                self._squeeze[at][way] = dearer if dearer > _DEAREST else _CROWDED
            if not crowded and sweep + 1 >= _SWEEPS:
                break
        else:
            raise ValueError("found no deal that fits these events")
        bound: list[dict[int, int]] = [{} for _ in self._transfers]
        for (card, *_), route in zip(self._legs, routes, strict=True):
            for at, way in route:
                bound[at][card] = way
        return bound

    def _occupy(self, route: list[tuple[int, int]], cards: int) -> None:
        for at, way in route:
            self._room[at][way] -= cards

    def _draw(self, leg: _Leg) -> list[tuple[int, int]]:
        """As likely as it would be if every transfer took its cards at random."""
        chances: dict[int, float] = {leg.place: 1.0}
        forks = []
        for at in range(leg.first, leg.last):
            source, target, _, _ = self._transfers[at]
            if here := chances.get(source):
                room, squeeze = self._room[at], self._squeeze[at]
                share = max(here, _LEAST_CHANCE) / max(room[_STAYS] + room[_GOES], 1)
                stays, goes = (share * max(room[way], squeeze[way]) for way in (_STAYS, _GOES))
                chances[source], chances[target] = stays, chances.get(target, 0.0) + goes
                forks.append((at, source, target, goes and goes / chances[target]))
        place, route = self._transfers[leg.last].source, []
        if not chances.get(place):
            raise ValueError("no deal fits these events")
        uniforms = self._generator.random(len(forks)).tolist()
        for (at, source, target, came), uniform in zip(reversed(forks), uniforms, strict=True):
            if place == source:
                route.append((at, _STAYS))
            elif place == target and uniform < came:
                route.append((at, _GOES))
                place = source
        return route
