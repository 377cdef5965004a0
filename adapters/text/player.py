"""A language model as a player."""

import copy
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from ...agents.contract import ServiceError
from ...common.options import whole_number
from ...envs.core.events import Event
from ...envs.core.game import GameRules, game_of
from .prompt import RECALL, prompt
from .referee import Referee
from .replies import read_move
from .situation import SITUATIONS, Actions, Situation

Messages: TypeAlias = list[dict[str, str]]


class Chat:
    """A player that puts each of its moves to `complete(messages) -> str`.

    A reply that cannot be played gets one retry. Then the game is forfeited or, with
    `illegal="random"`, a random move is played. Whatever `complete` raises stops the match.
    `concurrency` games are played at once, on threads. The prompt tells the latest `recall`
    events, and follows a `system` message if there is one.
    """

    _queued: Actions
    _seen: tuple[Event, ...]

    def __init__(
        self,
        complete: Callable[[Messages], str],
        *,
        illegal: str = "forfeit",
        concurrency: int = 1,
        recall: int = RECALL,
        system: str = "",
        name: str = "chat",
    ) -> None:
        if not callable(complete):
            raise TypeError(f"complete must be a function from messages to text, not {complete!r}")
        self.complete, self.system, self.name = complete, system, name
        self.concurrency = whole_number("concurrency", concurrency, 1)
        self.recall = whole_number("recall", recall, 0)
        self._sit(None, illegal, None)

    def fresh(self, rules: GameRules, seed: int | None = None) -> Self:
        """A player for one seat, which shares only `complete` with this one."""
        SITUATIONS[game_of(rules).name]
        player = copy.copy(self)
        player._sit(rules, self._referee.illegal, seed)
        return player

    def choose(self, view: Any, events: tuple[Event, ...], legal: tuple[int, ...]) -> int:
        # The rest of a move is played only in the game that it was begun in.
        if not self._queued or events[:-1] != self._seen:
            if self._rules is None:
                raise TypeError("a Chat must know the rules: call fresh(rules), and ask that one")
            self._queued = self._decide(SITUATIONS[self._rules.game](self._rules, events, legal))
        action, self._queued, self._seen = self._queued[0], self._queued[1:], events
        return action

    def _sit(self, rules: GameRules | None, illegal: str, seed: int | None) -> None:
        self._rules = rules
        self._referee = Referee(illegal, np.random.default_rng(seed))
        self._queued = self._seen = ()
        self.counts = self._referee.counts
        self.transcript: list[dict[str, Any]] = []

    def _decide(self, situation: Situation) -> Actions:
        if len(moves := situation.moves()) == 1:
            return read_move(moves[0], situation)
        messages, replaced = self._opening(situation, self.recall), self.counts["random_moves"]
        self._referee.complaint = ""
        entry: dict[str, Any] = {"messages": messages}
        self.transcript.append(entry)
        while True:
            messages.append({"role": "assistant", "content": self._reply(messages, situation)})
            if actions := self._referee.judge(messages[-1]["content"], situation):
                entry["random_move"] = self.counts["random_moves"] > replaced
                return actions
            messages.append({"role": "user", "content": self._referee.complaint})

    def _opening(self, situation: Situation, recall: int) -> Messages:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": prompt(situation, recall)}]

    def _reply(self, messages: Messages, situation: Situation) -> str:
        try:
            reply = self._answer(messages, situation)
        except ServiceError:
            raise
        except Exception as error:
            raise ServiceError(f"the model failed with {type(error).__name__}: {error}") from error
        if not isinstance(reply, str):
            raise ServiceError(f"complete must return text, not {type(reply).__name__}")
        # JSON allows half a surrogate pair, which could be neither saved nor sent back.
        return reply.encode(errors="replace").decode()

    def _answer(self, messages: Messages, situation: Situation) -> str:
        return self.complete(copy.deepcopy(messages))
