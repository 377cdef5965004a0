"""A language model as a player."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np

from ...agents.contract import ServiceError
from ...common.options import whole_number
from ...envs.core.events import Event
from ...envs.core.game import GameRules, game_of
from .prompt import RECALL, Prompter
from .referee import Referee, forced_move
from .reply import Reply, as_reply, without_thinking
from .situation import SITUATIONS, Actions, Situation

Messages: TypeAlias = list[dict[str, str]]


class Chat:
    """A player that puts each of its moves to `complete(messages) -> str | Reply`.

    A reply that cannot be played gets one retry. Then the game is forfeited or, with
    `illegal="random"`, a random move is played. Whatever `complete` raises stops the match.
    `concurrency` games are played at once, on threads. The prompt tells the latest `recall`
    events, explains the game unless `rulebook=False`, and follows any `system` message.
    """

    _queued: Actions
    _seen: tuple[Event, ...]

    def __init__(
        self,
        complete: Callable[[Messages], str | Reply],
        *,
        illegal: str = "forfeit",
        concurrency: int = 1,
        recall: int = RECALL,
        rulebook: bool = True,
        system: str = "",
        name: str = "chat",
    ) -> None:
        if not callable(complete):
            raise TypeError(f"complete must be a function from messages to text, not {complete!r}")
        self.complete, self.system, self.name = complete, system, name
        self.concurrency = whole_number("concurrency", concurrency, 1)
        self._prompter = Prompter(recall=recall, rulebook=rulebook)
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
        if actions := forced_move(situation):
            return actions
        with _not_the_models_loss():
            sent = self._opening(situation, self._prompter)
        # The transcript keeps each reply whole, with the reasoning that is not sent back.
        entry: dict[str, Any] = {"messages": [*sent]}
        self.transcript.append(entry)
        self._referee.complaint, replaced = "", self.counts["random_moves"]
        while True:
            with _not_the_models_loss():
                reply = as_reply(self._answer(sent, situation))
            entry["messages"].append({"role": "assistant", "content": reply.text})
            if actions := self._referee.judge(reply, situation):
                entry["random_move"] = self.counts["random_moves"] > replaced
                return actions
            entry["messages"].append({"role": "user", "content": self._referee.complaint})
            sent = _second_request(sent, reply, self._referee.complaint)

    def _opening(self, situation: Situation, prompter: Prompter) -> Messages:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": prompter.prompt(situation)}]

    def _answer(self, messages: Messages, situation: Situation) -> str | Reply:
        return self.complete(copy.deepcopy(messages))


def _second_request(first: Messages, reply: Reply, complaint: str) -> Messages:
    """Reasoning is not sent back, and a reply that was cut off may be nothing else."""
    if not reply.cut_off and (answer := without_thinking(reply.text)):
        return [
            *first,
            {"role": "assistant", "content": answer},
            {"role": "user", "content": complaint},
        ]
    # Servers refuse an empty message, and a small model would copy a placeholder.
    return [*first[:-1], {"role": "user", "content": f"{first[-1]['content']}\n\n{complaint}"}]


@contextlib.contextmanager
def _not_the_models_loss() -> Iterator[None]:
    """A match may count other errors as forfeits, but always stops for a `ServiceError`."""
    try:
        yield
    except ServiceError:
        raise
    except Exception as error:
        raise ServiceError(f"the model failed with {type(error).__name__}: {error}") from error
