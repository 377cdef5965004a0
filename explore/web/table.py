"""One visitor's games: played, saved, and only then shown."""

import collections
import contextlib
import dataclasses
import itertools
import threading
import time
import zlib
from collections.abc import Sequence
from typing import Any

from ...agents import AgentError, make
from ...agents.origins import origin_of
from ...agents.registry import AgentSpec
from ...envs.core.board import Deal, seed_or_fresh
from ...envs.core.game import GameRules
from ...envs.core.replay import VISITOR, Replay
from ..narration import Moment, seat_names
from ..series import Series
from ..widget.scenes import TableScenes
from .archive import SEAT, Archive, Outcome, tell_host

SLOW_SECONDS = 0.5
"""An agent that takes longer has each move shown as it is made, and not all at the end."""

# An agent's error may name its cards, so only the host reads it.
_AGENT_FAILED = "Your opponent has failed, and the host has been told."


class Opponent:
    """One of the host's agents, for all the tables."""

    def __init__(self, name: str, spec: AgentSpec, rules: GameRules) -> None:
        self.name, self.spec = name, spec
        agent = make(spec, rules)
        self.checksum = origin.checksum if (origin := origin_of(agent)) else None
        self.turn_taking: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
        if agent.is_player and agent.policy.keeps_transcript:
            # A language model's players share the model, which serves only so many at once.
            self.turn_taking = threading.Semaphore(agent.policy.concurrency)
        # An opening move compiles the kernels, so that the first visitor need not wait for that.
        list(Series(rules, "random" if agent.is_player else agent, seat=1).new_game())


class VisitorTable:
    """One thread at a time may call its methods. Any may read `scene`, which is only replaced.

    If a method raises, the table is out of step with the disk: make a new one.
    """

    def __init__(
        self, visitor: str, rules: GameRules, opponents: Sequence[Opponent], archive: Archive
    ) -> None:
        self._visitor, self._rules, self._archive = visitor, rules, archive
        self._opponents = {opponent.name: opponent for opponent in opponents}
        # One for each opponent, so that a player remembers its earlier games with this visitor.
        self._all_series: dict[str, Series] = {}
        self._outcomes: dict[int, Outcome] = {}
        self.games = 0
        self.scene: dict[str, Any] | None = None

    def open(self) -> None:
        """Go on with the visitor's latest game, or deal their first."""
        self._outcomes = self._archive.outcomes(self._visitor)
        self.games = max(self._archive.numbers(self._visitor), default=0)
        saved = self._archive.load(self._visitor, self.games) if self.games else None
        self._sit_down(saved or self._next_game())

    def deal(self) -> None:
        """A game that is left on the visitor's own turn is lost."""
        if self._series.board.to_act == SEAT:
            try:
                self._series.give_up()
            except AgentError as error:
                tell_host(str(error))
            self._save()
        self._sit_down(self._next_game())

    def allows(self, moves: Sequence[str]) -> bool:
        """Whether these are one legal public move with the picks before it, or no move at all.

        Trying two public moves, such as a draw and then a lay, would be a way to peek at a card.
        """
        if not moves:
            return True
        *picks, last = moves
        is_private, board = self._series.presentation.is_private, self._series.board
        if board.to_act != SEAT or is_private(last) or not all(map(is_private, picks)):
            return False
        try:
            return last in (board.after(picks) if picks else board).legal
        except ValueError:
            return False

    def play(self, moves: Sequence[str], unshown: Sequence[Moment] = ()) -> None:
        """The visitor's moves, then the agents'. Without moves, a failed agent is asked again."""
        began, seen, problem = time.monotonic(), list(unshown), ""
        moments = self._series.play(moves)
        try:
            seen += itertools.islice(moments, 1 if moves else 0)
            self._note_times()
            is_agents_turn = self._series.board.to_act not in (SEAT, None)
            # A network answers at once. With any other agent, the wait might never end.
            if is_agents_turn and not self._opponent.checksum:
                seen = self._show(seen)
            with self._opponent.turn_taking if is_agents_turn else contextlib.nullcontext():
                for moment in moments:
                    seen.append(moment)
                    self._note_times()
                    if time.monotonic() - began > SLOW_SECONDS:
                        seen = self._show(seen)
        except AgentError as error:
            tell_host(str(error))
            problem = "" if self._series.board.to_act is None else _AGENT_FAILED
        self._show(seen, problem)

    def _next_game(self) -> Replay:
        """The opponents take turns, and each meets every dealer.

        Visitors start at different places in that cycle, so that first games are spread evenly.
        """
        self.games += 1
        place = zlib.crc32(self._visitor.encode()) + self.games
        cycles, which = divmod(place, len(self._opponents))
        # Each game has a seed of its own, so that a saved one tells nothing of the next.
        deal = Deal(
            seed=seed_or_fresh(None), number=self.games, dealer=cycles % self._rules.players
        )
        players = (VISITOR, *[list(self._opponents)[which]] * (self._rules.players - 1))
        started = round(time.time(), 3)
        return Replay(self._rules, deal, players, (), visitor=self._visitor, started=started)

    def _sit_down(self, game: Replay) -> None:
        name = game.players[SEAT + 1]
        self._game, self._opponent = game, self._opponents[name]
        self._times = list(game.times or [0.0] * len(game.moves))
        if name not in self._all_series:
            self._all_series[name] = series = Series(self._rules, self._opponent.spec, SEAT)
            # The options after a name may hold the host's paths and addresses.
            series.names = seat_names([each.partition(",")[0] for each in series.players])
        self._series = self._all_series[name]
        self._scenes = TableScenes(self._series)
        seen: list[Moment] = []
        try:
            seen = self._series.resume(game)
        except AgentError:
            # A player that fails on being told that the game is over has spoiled nothing.
            if self._series.board.to_act is not None:
                raise
        self.play([], seen)

    def _note_times(self) -> None:
        """Give the present time to the moves that have none yet."""
        latest = self._times[-1] if self._times else 0.0
        now = max(round(time.time() - (self._game.started or time.time()), 3), latest)
        self._times += [now] * (len(self._series.replay().moves) - len(self._times))

    def _save(self) -> None:
        self._note_times()
        live = self._series.replay()
        game = dataclasses.replace(
            self._game, moves=live.moves, transcript=live.transcript, times=tuple(self._times)
        )
        if game != self._game or self.games not in self._outcomes:
            board = self._series.board
            self._outcomes[self.games] = self._archive.save(self._visitor, self.games, game, board)
            self._game = game

    def _show(self, seen: list[Moment], problem: str = "") -> list[Moment]:
        """Save the game and make a scene of these moments. Gives the start of the next scene."""
        self._save()
        self._scenes.show(seen, problem)
        # The serial names the position, even after a restart. Counting picks would give them away.
        public = self._series.board.story.public_moves
        results = (outcome.result for outcome in self._outcomes.values() if outcome.result)
        self.scene = self._scenes.scene | {
            "serial": f"{self._visitor[:8]}-{self.games}-{public}",
            "results": collections.Counter(results),
            "coach": None,
        }
        return [moment._replace(sentences=[]) for moment in seen[-1:]]
