"""One table whose game can be named, copied and played again."""

import copy
import dataclasses
import secrets
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from ...common.arrays import Array
from ...common.options import Options, option, whole_number
from .cards import CARD_NAMES, parse_deck
from .game import GameRules, game_of
from .tables import Opening, Tables

_MAX_COUNT = 2**62


@dataclasses.dataclass(frozen=True, kw_only=True)
class Deal(Options):
    """Fixes every shuffle and tell of one game."""

    seed: int = option(0, "the seed of the environment, batch or match", 0)
    table: int = option(0, "the table's number", 0, _MAX_COUNT)
    number: int = option(0, "the game's number at that table, from 0", 0, _MAX_COUNT)
    dealer: int | None = option(None, "the seat that deals first; by default the last", 0)
    deck: tuple[str, ...] = option((), "the top cards of the first deal")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "deck", tuple(CARD_NAMES[card] for card in parse_deck(self.deck)))


def seed_or_fresh(seed: int | None) -> int:
    """A seed that can be written down, so that an unseeded game replays too."""
    return secrets.randbits(48) if seed is None else whole_number("seed", seed, low=0)


def first_dealer(rules: GameRules, dealer: int | None) -> int:
    last = rules.players - 1
    return last if dealer is None else whole_number("dealer", dealer, 0, last)


class Board:
    """A game in progress. Moves are action names, such as `"pick 7C"`."""

    def __init__(self, rules: GameRules, deal: Deal) -> None:
        self.game = game_of(rules)
        self.rules = rules
        self.names = self.game.action_names(rules)
        self.returns = np.zeros(rules.players)
        self._tables = Tables(rules, 1, deal.seed, first_table=deal.table)
        self.state["game"] = deal.number - 1
        options = {"deck": deal.deck, "dealer": deal.dealer}
        self._tables.start(self._tables.all_rows, Opening.from_options(options, rules))

    @property
    def state(self) -> Any:
        return self._tables.states[0]

    @property
    def to_act(self) -> int | None:
        """`None` once the game is over."""
        state = self.state
        return None if state["terminated"] or state["truncated"] else int(state["seat"])

    @property
    def winners(self) -> tuple[int, ...]:
        return tuple(s for s in range(self.rules.players) if self.state["winners"] >> s & 1)

    @property
    def legal(self) -> list[str]:
        return [self.names[action] for action in np.flatnonzero(self.state["legal"])]

    def observe(self) -> tuple[Array, Array]:
        """One row of observation and mask, for the seat to act."""
        if self.to_act is None:
            raise ValueError("the game is over, so no seat is to act")
        return self._tables.observe(self._tables.all_rows)

    def by_name(self, probabilities: Array) -> dict[str, float]:
        """The legal moves' probabilities, likeliest first."""
        legal, likeliest = self.state["legal"], np.argsort(-probabilities, kind="stable")
        return {self.names[each]: float(probabilities[each]) for each in likeliest if legal[each]}

    def view(self, seat: int | None) -> Any:
        """What `seat` knows or, for `None`, every card."""
        return self.game.view(self.state, seat, seat is None)

    def play(self, move: str) -> None:
        if move not in (legal := self.legal):
            reason = f"the legal moves are {', '.join(legal)}" if legal else "the game is over"
            raise ValueError(f"{move!r} is illegal: {reason}")
        self.game.apply(self.state, self.names.index(move))
        self.returns += self.state["rewards"][: self.rules.players]

    def forfeit(self) -> None:
        """End the game against the seat to act."""
        if self.to_act is None:
            raise ValueError("the game is over, so nobody can forfeit it")
        self.game.forfeit(self.state)
        self.returns += self.state["rewards"][: self.rules.players]

    def after(self, moves: Iterable[str] = ()) -> Self:
        """A copy on which `moves` have been played."""
        board = copy.copy(self)
        board._tables = copy.copy(self._tables)
        board._tables.states = self._tables.states.copy()
        board.returns = self.returns.copy()
        for move in moves:
            board.play(move)
        return board
