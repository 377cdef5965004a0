"""Plays a schedule for its outcomes, through the loop or, where that is possible, compiled."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path

from ..agents.contract import Agent, AgentError, Forfeit
from ..agents.loop import GameLoop, Progress, Watcher
from ..agents.schedule import Schedule
from ..common.arrays import Array
from .behaviour import BehaviourCounts
from .compiled import play_compiled, suits_compiled
from .game_files import GameFiles
from .luck import Luck
from .outcomes import Outcomes
from .player_counts import PlayerCounts, counts_at

_SECONDS_BETWEEN_SAVES = 0.5


@dataclasses.dataclass(frozen=True)
class Hooks:
    on_games: Callable[[int], object] = lambda _: None
    """Told how many more games have ended."""
    save: Callable[[Outcomes], object] | None = None
    """Now and then given the games that are finished so far."""
    stop: Callable[[], object] = lambda: False
    """Asked before each move. Compiled games are quick, and are not stopped."""


NO_HOOKS = Hooks()


def play_schedule(
    schedule: Schedule,
    hooks: Hooks = NO_HOOKS,
    *,
    forfeit: bool = False,
    baseline: Agent | None = None,
    folder: Path | None = None,
) -> Outcomes:
    """An agent's failure is not raised, but is the `failure` of the games finished before it.

    If a player keeps a transcript, `folder` keeps each game, and those found there are recalled.
    """
    if suits_compiled(schedule) and not baseline:
        return play_compiled(schedule, hooks.on_games)
    players = [agent.policy for agent in schedule.agents if agent.is_player]
    files = GameFiles(folder) if folder and any(each.keeps_transcript for each in players) else None
    scorer = _Scorer(schedule, hooks, files, baseline)
    # A game with a transcript may have been paid for, so no more are in play than can be asked.
    tables = max(each.concurrency for each in players) if files else None
    loop = GameLoop(schedule, scorer.watchers, tables=tables, forfeit=forfeit)
    try:
        return scorer.outcomes(loop.play(hooks.stop))
    except AgentError as error:
        return dataclasses.replace(scorer.outcomes(loop), failure=error)


class _Scorer(Watcher):
    def __init__(
        self, schedule: Schedule, hooks: Hooks, files: GameFiles | None, baseline: Agent | None
    ) -> None:
        self._hooks = hooks
        self._behaviour = BehaviourCounts(schedule)
        self._players = PlayerCounts(files.counts_at if files else counts_at)
        self._luck = Luck(baseline, schedule) if baseline else None
        has_players = any(agent.is_player for agent in schedule.agents)
        # The files come first, as they fill in the moves of recalled games.
        watchers = [files, self._players if has_players else None, self._luck, self._behaviour]
        self.watchers = [*filter(None, watchers), Progress(hooks.on_games), self]
        self._saved_at = time.monotonic()

    def ended(self, loop: GameLoop, rows: Array) -> None:
        if self._hooks.save and time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            self._hooks.save(self.outcomes(loop))
            self._saved_at = time.monotonic()

    def outcomes(self, loop: GameLoop) -> Outcomes:
        schedule = loop.schedule.cut(0, loop.finished_deals)
        games, blocks = slice(len(schedule)), slice(len(schedule.deals) // schedule.series)
        own_counts = self._players.by_block.items()
        faults = [each for each in loop.forfeits.items() if not isinstance(each[1], Forfeit)]
        return Outcomes(
            schedule,
            loop.returns[games],
            loop.winners[games],
            loop.lengths[games],
            self._behaviour.counts[blocks],
            self._luck.luck[games] if self._luck else 0.0,
            {name: rows[blocks].sum(axis=0) for name, rows in own_counts},
            str(min(faults)[1]) if faults else "",
        )
