"""Agents of any kind, seated at many tables."""

import dataclasses
import functools
import operator
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..common.arrays import Array
from ..envs.core.chance import key_from_seed
from ..envs.core.events import FORFEITED, NEW_GAME
from ..envs.core.tables import USUAL_OPENING, Opening, Tables
from .contract import FAILURES, Agent, AgentError, Forfeit, ServiceError, failure, sampled
from .lazy_view import lazy_view
from .stories import Stories

NOBODY = -1
"""The owner of a seat that the caller plays."""


def longest_history(agents: Iterable[Agent]) -> int:
    """How many events the tables must keep for these agents."""
    return max((agent.history for agent in agents), default=0)


@dataclasses.dataclass(slots=True)
class _Party:
    """The players at one table."""

    agents: list[Agent | None]
    players: dict[int, Any]
    """By seat."""
    games_left: int


class Seating:
    """Asks whoever is to act for a move, and keeps the players told of their games.

    Before a deal, write into `owners` which of `agents` sits at each table and seat. Every deal
    and move must then go through `start` and `play`, or be reported by `dealt` and `moved`.
    A player lives for `series` games, or until the line-up at its table changes.
    """

    def __init__(
        self, tables: Tables, agents: Sequence[Agent], seed: int | None = None, series: int = 1
    ) -> None:
        self.tables = tables
        self.agents = list(agents)
        self.series = series
        self.owners = np.full((len(tables.states), tables.rules.players), NOBODY, np.int64)
        self.name_game: Callable[[int], str] | None = None
        """What an error calls the game at a row."""
        self._key = int(key_from_seed(seed))
        self._parties: dict[int, _Party] = {}
        self._view_type: Any = None
        self._stories = Stories(tables)
        self._returns = np.zeros(self.owners.shape)
        self._moves = np.zeros(len(self.owners), np.int64)

    @property
    def has_players(self) -> bool:
        return any(agent.is_player for agent in self.agents)

    def player(self, row: int, seat: int) -> Any:
        """The object that plays this seat, or `None` if no player does."""
        return self._parties[row].players.get(seat) if row in self._parties else None

    def start(self, rows: Array, opening: Opening = USUAL_OPENING) -> None:
        self.tables.start(rows, opening)
        self.dealt(rows)

    def play(self, rows: Array, actions: Any) -> None:
        seats = self.tables.states["seat"][rows]
        self.tables.play(rows, actions)
        self.moved(rows, seats, np.asarray(actions))

    def forfeit(self, row: int) -> None:
        """End this table's game against the seat to act."""
        self.tables.forfeit(rows := np.array([row]))
        if self._parties:
            self._stories.add(rows, 0, FORFEITED)
            self._settle(rows)

    def dealt(self, rows: Array) -> None:
        """These tables have just been dealt a game."""
        if not (self._parties or self.has_players):
            return
        self._returns[rows] = self._moves[rows] = 0
        for row, owners in zip(rows.tolist(), self.owners[rows].tolist(), strict=True):
            agents = [None if owner == NOBODY else self.agents[owner] for owner in owners]
            party = self._parties.pop(row, None)
            if not (party and party.games_left and party.agents == agents):
                party = _Party(agents, self._new_players(row, agents), self.series)
            party.games_left -= 1
            self._stories.begin(row, list(party.players))
            if party.players:
                self._parties[row] = party
        self._stories.add(rows, 0, NEW_GAME)

    def moved(self, rows: Array, seats: Array, actions: Array) -> None:
        """These seats have just played these actions, and no table has been dealt again."""
        if self._parties:
            self._moves[rows] += 1
            self._stories.add(rows, seats, actions)
            self._settle(rows)

    def actions(
        self, rows: Array, uniforms: Array | None = None, seen: tuple[Array, Array] | None = None
    ) -> Array:
        """A move for the seat to act at each of these tables.

        A policy's is sampled by `uniforms`, or else from the agent's own stream. `seen` may give
        these rows' observations and masks, if the caller has them.
        """
        owners = self.owners[rows, self.tables.states["seat"][rows]]
        actions = np.empty(len(rows), np.int64)
        present = np.flatnonzero(np.bincount(owners)).tolist()
        for owner in present:
            agent, own = self.agents[owner], slice(None) if len(present) == 1 else owners == owner
            if agent.is_player:
                actions[own] = [ask() for ask in self.questions(rows[own])]
                continue
            weights = self.probabilities(agent, rows[own], seen and (seen[0][own], seen[1][own]))
            chances = agent.generator.random(len(weights)) if uniforms is None else uniforms[own]
            actions[own] = sampled(weights, chances)
        return actions

    def probabilities(
        self, agent: Agent, rows: Array, seen: tuple[Array, Array] | None = None
    ) -> Array:
        """What a policy would do in the seat to act at each of these tables."""
        histories = self.tables.histories(rows) if agent.history else None
        return agent.answer(*(seen or self.tables.observe(rows)), histories)

    def questions(self, rows: Array) -> list[Callable[[], int]]:
        """For each table, a call that asks the player to act for its move. Any thread may call it.

        It raises `Forfeit` or `ServiceError` if the player did, and otherwise `AgentError`.
        """
        # A copy, so that a view which is read later still shows this moment.
        states = self.tables.states.take(rows)
        self._view_type = self._view_type or type(self.tables.game.view(states[0], 0, False))
        places, actions = states["legal"].nonzero()
        ends = np.bincount(places, minlength=len(rows)).cumsum().tolist()
        legal, seats = tuple(actions.tolist()), states["seat"].tolist()
        return [
            functools.partial(self._ask, row, seat, legal[first:end], states, place)
            for place, (row, seat, first, end) in enumerate(
                zip(rows.tolist(), seats, [0, *ends], ends, strict=False)
            )
        ]

    def _ask(self, row: int, seat: int, legal: tuple[int, ...], states: Array, place: int) -> int:
        party, show = self._parties[row], self.tables.game.view
        view = lazy_view(self._view_type, lambda: show(states[place], seat, False))
        try:
            choice = party.players[seat].choose(view, self._stories.events(row, seat), legal)
        except Forfeit as error:
            raise Forfeit(self._blame(row, seat, f"gave up: {error}")) from error
        except FAILURES as error:
            raise self._failed(row, seat, error) from error
        try:
            action = operator.index(choice)
        except TypeError:
            fault = f"returned {choice!r:.80}, which is not the number of an action"
            raise AgentError(self._blame(row, seat, fault)) from None
        if action not in legal:
            fault = f"chose badly: {self.tables.refusal(row, action)}"
            raise AgentError(self._blame(row, seat, fault))
        return action

    def _new_players(self, row: int, agents: list[Agent | None]) -> dict[int, Any]:
        """Their seeds follow from the table's, so that they do not depend on the row."""
        state, players = self.tables.states[row], {}
        for seat, agent in enumerate(agents):
            if agent and agent.is_player:
                origin = (self._key, int(state["key"]), int(state["game"]), seat)
                seed = zlib.crc32(f"{origin} {self.owners[row, seat]}".encode()) >> 1
                players[seat] = agent.policy.make(self.tables.rules, seed)
        return players

    def _settle(self, rows: Array) -> None:
        """Note the latest rewards, and tell the players of the games that are over."""
        states = self.tables.states
        self._returns[rows] += states["rewards"][rows, : self.owners.shape[1]]
        for row in rows[states["terminated"][rows] | states["truncated"][rows]].tolist():
            for seat, player in self._parties[row].players.items() if row in self._parties else ():
                if finish := getattr(player, "finish", None):
                    try:
                        finish(self._stories.events(row, seat), self._returns.item(row, seat))
                    except FAILURES as error:
                        raise self._failed(row, seat, error, "in finish, after") from error

    def _failed(self, row: int, seat: int, error: BaseException, when: str = "") -> AgentError:
        if isinstance(error, ServiceError):
            return ServiceError(self._blame(row, seat, f"could not go on: {error}", when))
        return AgentError(self._blame(row, seat, failure(error), when))

    def _blame(self, row: int, seat: int, fault: str, when: str = "") -> str:
        number = self.tables.states["game"][row]
        game = self.name_game(row) if self.name_game else f"game {number} at table {row}"
        moment = f"{when} {game}" if when else f"at move {self._moves[row] + 1} of {game}"
        return f"agent {self.agents[self.owners[row, seat]].name!r}, {moment}, {fault}"
