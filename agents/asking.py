"""Puts questions to players, on threads for those that can answer several at once."""

import contextlib
import queue
import threading
from collections.abc import Callable, Sequence

from .contract import Agent, AgentError

Reply = tuple[int, int | AgentError]
"""A table's row, and its player's action or fault."""
_LONGEST_WAIT = 0.2


class Asker:
    def __init__(self, agents: Sequence[Agent]) -> None:
        self._limits = {
            owner: threading.Semaphore(agent.policy.concurrency)
            for owner, agent in enumerate(agents)
            if agent.is_player and agent.policy.concurrency > 1
        }
        self._replies: queue.SimpleQueue[tuple[int, int | BaseException]] = queue.SimpleQueue()
        self.awaited = 0
        """How many questions on threads have had no reply yet."""

    def ask(self, row: int, owner: int, question: Callable[[], int]) -> int | AgentError | None:
        """The reply, or `None` if it will come through `late_replies`."""
        if owner in self._limits:
            self.awaited += 1
            # A daemon, so that Ctrl-C does not wait for a server.
            threading.Thread(target=self._relay, args=(row, owner, question), daemon=True).start()
            return None
        try:
            return question()
        except AgentError as error:
            return error

    def late_replies(self, wait: bool) -> list[Reply]:
        """Those that have come. The wait is short, so that the caller can notice a signal."""
        replies: list[Reply] = []
        with contextlib.suppress(queue.Empty):
            while self.awaited:
                row, reply = self._replies.get(wait and not replies, _LONGEST_WAIT)
                self.awaited -= 1
                if not isinstance(reply, int | AgentError):
                    raise reply
                replies.append((row, reply))
        return replies

    def _relay(self, row: int, owner: int, question: Callable[[], int]) -> None:
        with self._limits[owner]:
            try:
                self._replies.put((row, question()))
            except BaseException as error:
                self._replies.put((row, error))
