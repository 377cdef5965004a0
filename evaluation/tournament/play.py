"""Every agent against every other, on the same deals."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.contract import AgentError
from ...agents.registry import AgentSpec, name_of
from ...common.documents import Row, claim_folder
from ...common.files import users_path
from ...common.jobs.engines import Engine, check_engine, is_in_process, run_jobs
from ...envs.core.game import GameRules
from ..behaviour import BEHAVIOUR
from ..entrants import entrants_of
from ..luck import checked_baseline
from ..matches import Sitting, checked_seed, deals_for, games_bar
from ..outcomes import GROUPS
from ..scoring import Hooks
from ..totals import Totals, pooled, rates_of
from .progress import Ledger
from .results import Tournament


class TournamentError(AgentError):
    """An agent failed. `tournament` holds the pairings that had finished."""

    tournament: Tournament


class _WorkerDied(TournamentError, ChildProcessError):
    pass


def play_tournament(
    agents: Iterable[AgentSpec],
    rules: GameRules,
    games: int = 10_000,
    seed: int = 0,
    *,
    mixed: bool = False,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    engine: Engine = "local",
    workers: int | None = None,
    progress: bool = False,
    series: int = 1,
    forfeit: bool = False,
    baseline: AgentSpec | None = None,
) -> Tournament:
    """Play `games` games for each ordered pair of agents and, if `mixed`, at mixed tables too.

    `out` is a new folder for the results and the report; `resume` continues the work in it.
    `workers` defaults to one process for each core. The last three are as in `play_match`.
    """
    check_engine(engine, workers)
    if resume and out is None:
        raise ValueError("resume needs out, the folder of the tournament to continue")
    folder = None if out is None else users_path(out)
    terms = Sitting(
        (),
        rules,
        deals_for(games, rules, series),
        checked_seed(seed),
        series=int(series),
        forfeit=bool(forfeit),
        baseline=checked_baseline(baseline, rules),
    )
    schedule = _Schedule(agents, terms, bool(mixed), folder)
    if folder:
        plan = {**schedule.heading, "mixed": schedule.mixed, "forfeit": terms.forfeit}
        claim_folder(folder, "tournament", plan, resume, series=1, forfeit=False, baseline=None)
    ledger = Ledger(schedule.sittings, folder, schedule.heading)
    try:
        _play(ledger, engine, workers, progress)
    except (AgentError, ChildProcessError) as error:
        failure = TournamentError(str(error))
        if isinstance(error, ChildProcessError):
            failure = _WorkerDied(f"an agent ended its process, or it was killed; {error}")
        failure.tournament = _conclude(schedule, ledger, folder)
        raise failure from error
    except KeyboardInterrupt:
        _conclude(schedule, ledger, folder)
        raise
    return _conclude(schedule, ledger, folder)


class _Source(NamedTuple):
    sitting: int
    side: int


class _Schedule:
    """The sittings to play, and where each ordered pair's result comes from."""

    def __init__(
        self, agents: Iterable[AgentSpec], terms: Sitting, mixed: bool, folder: Path | None
    ) -> None:
        """`terms` is a sitting that lacks only its agents."""
        rules, seed, self.series = terms.rules, terms.seed, terms.series
        specs, self.names = entrants_of(agents, rules, seed, fewest=2)
        if mixed and rules.players == 2:
            raise ValueError("mixed tables need more than two players")
        self.rules, self.seed, self.mixed = rules, seed, mixed
        self.heading: dict[str, Any] = {
            "game": rules.game,
            "rules": rules.stored(),
            "agents": self.names,
            "games": terms.games,
            "seed": seed,
            "series": terms.series,
            "baseline": None if terms.baseline is None else name_of(terms.baseline),
        }
        numbers: dict[tuple[int, ...], int] = {}
        self.sources: dict[tuple[int, int], _Source] = {}
        # The first agents finish their pairings before a later one can fail.
        for one, other in sorted(itertools.permutations(range(len(specs)), 2), key=max):
            # With two seats, a pair's games are those of its reverse.
            side = int(rules.players == 2 and one > other)
            pair = (other, one) if side else (one, other)
            entrants = tuple(self.names.index(self.names[index]) for index in pair)
            self.sources[one, other] = _Source(numbers.setdefault(entrants, len(numbers)), side)
        self.entrants = list(numbers)
        if mixed:
            self.entrants.append(tuple(range(len(specs))))
        self.sittings = [
            dataclasses.replace(
                terms,
                agents=tuple(specs[index] for index in entrants),
                folder=folder and folder.absolute() / "games" / self._title(number),
            )
            for number, entrants in enumerate(self.entrants)
        ]
        if mixed:
            enough = max(terms.deals * -(-len(specs) // rules.players), len(specs) * self.series)
            self.sittings[-1] = dataclasses.replace(self.sittings[-1], deals=enough, mixed=True)

    def _title(self, sitting: int) -> str:
        """A name for a folder, on any system."""
        if self.mixed and sitting == len(self.entrants) - 1:
            return f"{sitting}-mixed"
        names = (self.names[index] for index in self.entrants[sitting])
        words = (re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[-30:] for name in names)
        return f"{sitting}-{'-vs-'.join(words)}"


def _play(ledger: Ledger, engine: Engine, workers: int | None, progress: bool) -> None:
    count = games = 0
    for _, part in ledger.unplayed():
        count, games = count + 1, games + part.games
    if not count:
        return
    is_here = is_in_process(count, engine, workers)
    with games_bar(games, bool(progress)) as on_games:
        parts, unplayed = itertools.tee(ledger.unplayed())
        jobs = (
            functools.partial(_totals, part, on_games if is_here else lambda _: None)
            for _, part in unplayed
        )
        with contextlib.closing(run_jobs(jobs, count, engine, workers)) as outcomes:
            for totals, (index, part) in zip(outcomes, parts, strict=True):
                ledger.enter(index, part, totals)
                on_games(0 if is_here else part.games)


def _totals(part: Sitting, on_games: Any) -> Totals:
    outcomes = part.play(Hooks(on_games))
    if outcomes.failure:
        raise outcomes.failure
    return Totals.of(outcomes)


def _conclude(schedule: _Schedule, ledger: Ledger, folder: Path | None) -> Tournament:
    names = schedule.names
    finished = [ledger.finished(index) for index in range(len(schedule.sittings))]
    pairs = {
        pair: (totals, source.side)
        for pair, source in sorted(schedule.sources.items())
        if (totals := finished[source.sitting])
    }
    mixed = finished[-1] if schedule.mixed else None
    tournament = Tournament(
        **schedule.heading,
        complete=all(finished),
        results=[
            {"agent": names[one], "opponent": names[other], **_figures(totals, side, schedule)}
            for (one, other), (totals, side) in pairs.items()
        ],
        mixed=[
            {"agent": name, **_figures(mixed, index, schedule)}
            for index, name in enumerate(names)
            if mixed
        ],
        ratings=_ratings(schedule, pairs) if all(finished) else [],
        behaviour=_behaviour(schedule, pairs),
        counts=_counts(schedule, finished),
    )
    if folder:
        # Imported here, as matplotlib is slow to load.
        from .report import write_report

        write_report(tournament, folder)
    return tournament


_Pairs = dict[tuple[int, int], tuple[Totals, int]]


def _figures(totals: Totals, agent: int, schedule: _Schedule) -> Row:
    match = totals.match(agent, schedule.rules, schedule.series)
    names = ("games", "win_rate", "mean_return", "interval", "narrowing", "mean_length")
    row = {name: getattr(match, name) for name in names} | {"interval": list(match.interval)}
    if totals.own_counts:
        row["forfeits"] = own = match.counts.get("forfeits", 0)
        row["opponent_forfeits"] = int(totals.own_counts["forfeits"].sum()) - own
    return row


def _behaviour(schedule: _Schedule, pairs: _Pairs) -> list[Row]:
    rows, samples = [], schedule.sittings[0].deals // schedule.series
    for index, agent in enumerate(schedule.names):
        counts = [
            {name: each[side] for name, each in totals.counts.items()}
            for (one, _), (totals, side) in pairs.items()
            if one == index
        ]
        if counts:
            rates, intervals = rates_of(schedule.rules, pooled(counts), samples)
            row: Row = {"agent": agent}
            rows.append(row)
            for name in BEHAVIOUR[schedule.rules.game].rates:
                interval = list(intervals[name]) if name in intervals else None
                row.update({name: rates.get(name), f"{name}_interval": interval})
    return rows if BEHAVIOUR[schedule.rules.game].rates else []


def _counts(schedule: _Schedule, finished: list[Totals | None]) -> list[Row]:
    sums: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for entrants, totals in zip(schedule.entrants, finished, strict=True):
        for side, index in enumerate(entrants):
            sums[schedule.names[index]].update(totals.counted_by(side) if totals else {})
    columns = dict.fromkeys((name for each in sums.values() for name in each), 0)
    return [
        {"agent": "", **columns, **each} | {"agent": name} for name, each in sums.items() if each
    ]


def _ratings(schedule: _Schedule, pairs: _Pairs) -> list[Row]:
    # Imported here, as SciPy's optimisers are slow to load.
    from .ratings import bradley_terry, nash_average

    size, players = len(schedule.names), schedule.rules.players
    points, games = np.zeros((2, size, size, GROUPS))
    returns = np.zeros((size, size))
    for pair, (totals, side) in pairs.items():
        points[pair], games[pair] = totals.group_points[side], totals.group_deals[side] * players
        returns[pair] = totals.match(side, schedule.rules).mean_return
    columns = ("rating", "interval", "nash_weight", "nash_average")
    figures = (*bradley_terry(points, games, players, schedule.seed), *nash_average(returns))
    return [
        {
            "agent": name,
            **{key: each[index].tolist() for key, each in zip(columns, figures, strict=True)},
        }
        for index, name in enumerate(schedule.names)
    ]
