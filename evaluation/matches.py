"""One agent against a field of another, or several at mixed tables, on shared deals."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rich.console import Console

from ..agents.contract import AgentError
from ..agents.registry import AgentSpec, make, read_once
from ..common.arrays import Array
from ..common.options import whole_number
from ..common.progress import progress_bar
from ..envs.core.game import GameRules, game_of
from .arena import play_compiled
from .game_files import GameFiles
from .games import Games
from .luck import Luck, checked_baseline
from .stepwise import Stepwise
from .totals import Match, Totals

MAX_GAMES = 10**9
MAX_SERIES = 100_000
_PARTS = 16
_FEWEST_GAMES_A_PART = 256
_MOST_GAMES_A_PART = 32_768
_FEWEST_SERIES_A_PART = 64
_PATIENCE = 2.0


def play_match(
    agent: AgentSpec,
    opponent: AgentSpec,
    rules: GameRules,
    games: int = 10_000,
    seed: int = 0,
    *,
    series: int = 1,
    forfeit: bool = False,
    baseline: AgentSpec | None = None,
    progress: bool | None = None,
) -> Match:
    """How `agent` does from every seat of each deal, with `opponent` in the other seats.

    A player lives for `series` games, and `games` is rounded up to whole series of deals. With
    `forfeit`, a player that fails loses that game; otherwise the `AgentError` has the games
    finished before it as `match`. A `baseline` is an agent whose `values` take luck out of the
    returns. By default a long match shows `progress` in a terminal or notebook.
    The match is played in this process.
    """
    sitting = Sitting(
        (read_once(agent, rules), read_once(opponent, rules)),
        rules,
        deals_for(games, rules, series),
        checked_seed(seed),
        series=int(series),
        forfeit=forfeit,
        baseline=checked_baseline(baseline, rules),
    )
    totals: Totals | None = None
    with games_bar(sitting.games, progress) as on_games:
        for part in sitting.parts():
            more, error = part.attempt(on_games)
            totals = totals + more if totals and more else totals or more
            if error:
                error.match = totals and totals.match(0, rules, sitting.series)
                raise error
    assert totals
    return totals.match(0, rules, sitting.series)


def deals_for(games: int, rules: GameRules, series: int = 1) -> int:
    game_of(rules)
    return whole_series(-(-whole_number("games", games, 1, MAX_GAMES) // rules.players), series)


def whole_series(games: int, series: int) -> int:
    series = whole_number("series", series, 1, MAX_SERIES)
    return -(-whole_number("games", games, 1, MAX_GAMES) // series) * series


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, low=0)


@contextlib.contextmanager
def games_bar(games: int, shown: bool | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to tell of games that have ended. `None` shows the bar once it is due."""
    due, done, report = time.monotonic() + (_PATIENCE if shown is None else 0), 0, None

    def add(more: int) -> None:
        nonlocal done, report
        done += more
        if not report and time.monotonic() >= due:
            is_shown = _is_watched() and done < games if shown is None else shown
            report = stack.enter_context(progress_bar("Playing", is_shown))
        if report:
            report(done / games, f"{done:,} of {games:,} games")

    with contextlib.ExitStack() as stack:
        add(0)
        yield add


def _is_watched() -> bool:
    """Under another bar, standard error is not the process's own."""
    console = Console(stderr=True)
    return console.is_jupyter or (console.is_terminal and sys.stderr is sys.__stderr__)


@dataclasses.dataclass(frozen=True)
class Sitting:
    """Deals to play: the first agent alone against the second, or all of them mixed."""

    agents: tuple[AgentSpec, ...]
    rules: GameRules
    deals: int
    seed: int
    mixed: bool = False
    first_deal: int = 0
    series: int = 1
    forfeit: bool = False
    baseline: AgentSpec | None = None
    folder: Path | None = None
    """Where to keep the games, if a player writes a transcript."""

    @property
    def games(self) -> int:
        return self.deals * self.rules.players

    @property
    def part_size(self) -> int:
        """In deals. The cuts do not depend on the workers, so neither do the results."""
        games = min(max(self.games // _PARTS, _FEWEST_GAMES_A_PART), _MOST_GAMES_A_PART)
        if self.series > 1:
            games = max(games, min(_FEWEST_SERIES_A_PART * self.series, _MOST_GAMES_A_PART))
        return deals_for(games, self.rules, self.series)

    def parts(self) -> list["Sitting"]:
        """Jobs for workers."""
        size = self.part_size
        return [
            dataclasses.replace(self, first_deal=first, deals=min(size, self.deals - first))
            for first in range(0, self.deals, size)
        ]

    def play(self, on_games: Callable[[int], None] | None = None) -> Totals:
        totals, error = self.attempt(on_games)
        if error:
            raise error
        assert totals
        return totals

    def attempt(
        self, on_games: Callable[[int], None] | None = None
    ) -> tuple[Totals | None, AgentError | None]:
        """The totals of the series that were finished, and what kept the rest from it."""
        try:
            games = self.seated()
            if games.are_plain and not self.baseline:
                totals = Totals.of(games, play_compiled(games))
                if on_games:
                    on_games(self.games)
                return totals, None
        except AgentError as error:
            return None, error
        is_kept = any(each.is_player and each.policy.keeps_transcript for each in games.agents)
        files = GameFiles(self.folder, games) if self.folder and is_kept else None
        luck = Luck(make(self.baseline, self.rules, self.seed)) if self.baseline else None
        stepwise = Stepwise(games, self.forfeit, files, luck, on_games=on_games)
        games, played = stepwise.play()
        return Totals.of(games, played) if len(games.lineups) else None, stepwise.failure

    def seated(self) -> Games:
        generator = np.random.default_rng([self.seed, self.first_deal])
        lineups = self._lineups(generator).repeat(self.series, axis=0)
        # Made anew for each part, so that an agent's own chance cannot depend on the worker.
        agents = [make(each, self.rules, int(generator.integers(2**31))) for each in self.agents]
        return Games(agents, lineups, self.rules, self.seed, self.first_deal, self.series)

    def _lineups(self, generator: np.random.Generator) -> Array:
        """One for each series of deals."""
        places, agents = np.arange(self.rules.players), len(self.agents)
        first, count = self.first_deal // self.series, self.deals // self.series
        if not self.mixed:
            return np.tile(np.minimum(places, 1), (count, 1))
        orders = generator.permuted(np.tile(np.arange(agents), (count, 1)), axis=1)
        # The agents take turns to be sure of a place.
        orders = (orders - orders[:, :1] + first + np.arange(count)[:, None]) % agents
        return generator.permuted(orders[:, places % agents], axis=1)
