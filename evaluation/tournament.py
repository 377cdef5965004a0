"""Every agent against every other, on the same deals."""

import contextlib
import dataclasses
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..agents.contract import AgentError
from ..agents.registry import AgentSpec, make, name_of, read_once
from ..common.documents import Row, claim_folder
from ..common.files import users_path
from ..common.progress import progress_bar
from ..envs.core.game import GameRules
from .behaviour import BEHAVIOUR
from .engines import Engine, check_engine, run_jobs
from .ledger import Ledger
from .matches import Sitting, checked_seed, deals_for
from .results import Tournament
from .totals import GROUPS, Totals

MAX_AGENTS = 64


class TournamentError(AgentError):
    """An agent failed. `tournament` holds the pairings that had finished."""

    tournament: Tournament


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
) -> Tournament:
    """Play `games` games for each ordered pair of agents and, if `mixed`, at mixed tables too.

    `out` is a new folder for the results and the report; `resume` continues the work in it.
    `workers` defaults to one process for each core.
    """
    check_engine(engine, workers)
    if resume and out is None:
        raise ValueError("resume needs out, the folder of the tournament to continue")
    schedule = _Schedule(agents, rules, deals_for(games, rules), checked_seed(seed), mixed)
    folder = None if out is None else users_path(out)
    if folder:
        claim_folder(folder, "tournament", {**schedule.heading, "mixed": mixed}, resume)
    ledger = Ledger(schedule.sittings, folder)
    try:
        _play(ledger, engine, workers, progress)
    except AgentError as error:
        failure = TournamentError(str(error))
        failure.tournament = _conclude(schedule, ledger, folder)
        raise failure from error
    except (KeyboardInterrupt, ChildProcessError):
        _conclude(schedule, ledger, folder)
        raise
    return _conclude(schedule, ledger, folder)


class _Source(NamedTuple):
    sitting: int
    side: int


class _Schedule:
    """The sittings to play, and where each ordered pair's result comes from."""

    def __init__(
        self, agents: Iterable[AgentSpec], rules: GameRules, deals: int, seed: int, mixed: bool
    ) -> None:
        specs = _checked_agents(agents, rules, seed)
        if mixed and rules.players == 2:
            raise ValueError("mixed tables need more than two players")
        self.rules, self.seed, self.mixed, self.names = rules, seed, mixed, _names(specs)
        specs = [read_once(spec, rules) for spec in specs]
        self.heading: dict[str, Any] = {
            "game": rules.game,
            "rules": rules.stored(),
            "agents": self.names,
            "games": deals * rules.players,
            "seed": seed,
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
        self.sittings = [Sitting((specs[a], specs[b]), rules, deals, seed) for a, b in numbers]
        if mixed:
            enough = max(deals * -(-len(specs) // rules.players), len(specs))
            self.sittings.append(Sitting(tuple(specs), rules, enough, seed, mixed=True))


def _checked_agents(agents: Iterable[AgentSpec], rules: GameRules, seed: int) -> list[AgentSpec]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise TypeError(f"agents must be a list such as ['heuristic', 'random'], not {agents!r}")
    specs = list(agents)
    if not 2 <= len(specs) <= MAX_AGENTS:
        raise ValueError(f"a tournament needs from 2 to {MAX_AGENTS} agents, not {len(specs)}")
    # A mistyped name should be heard of now, not after the others have played.
    with contextlib.redirect_stdout(sys.stderr):
        for spec in specs:
            make(spec, rules, seed)
    return specs


def _names(specs: list[AgentSpec]) -> list[str]:
    """An agent listed twice keeps its name. Different agents of one name are numbered."""
    names: dict[Any, str] = {}
    keys = [spec if isinstance(spec, str) else id(spec) for spec in specs]
    for key, spec in zip(keys, specs, strict=True):
        numbered = (f"{name_of(spec)} ({number})" for number in itertools.count(2))
        choices = itertools.chain([name_of(spec)], numbered)
        names.setdefault(key, next(name for name in choices if name not in names.values()))
    return [names[key] for key in keys]


def _play(ledger: Ledger, engine: Engine, workers: int | None, progress: bool) -> None:
    count = games = played = 0
    for _, part in ledger.unplayed():
        count, games = count + 1, games + part.games
    parts, jobs = itertools.tee(ledger.unplayed())
    outcomes = run_jobs((part.play for _, part in jobs), count, engine, workers)
    with contextlib.closing(outcomes), progress_bar("Playing", progress and count > 0) as report:
        for totals, (index, part) in zip(outcomes, parts, strict=True):
            ledger.enter(index, part, totals)
            played += part.games
            report(played / games, f"{played:,} of {games:,} games")


def _conclude(schedule: _Schedule, ledger: Ledger, folder: Path | None) -> Tournament:
    names, rules = schedule.names, schedule.rules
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
            {"agent": names[one], "opponent": names[other], **_figures(totals, side, rules)}
            for (one, other), (totals, side) in pairs.items()
        ],
        mixed=[
            {"agent": name, **_figures(mixed, index, rules)}
            for index, name in enumerate(names)
            if mixed
        ],
        ratings=_ratings(schedule, pairs) if all(finished) else [],
        behaviour=_behaviour(schedule, pairs),
    )
    if folder:
        # Imported here, as matplotlib is slow to load.
        from .report import write_report

        write_report(tournament, folder)
    return tournament


_Pairs = dict[tuple[int, int], tuple[Totals, int]]


def _figures(totals: Totals, agent: int, rules: GameRules) -> Row:
    row = dataclasses.asdict(totals.match(agent, rules))
    del row["behaviour"]
    return row | {"interval": list(row["interval"])}


def _behaviour(schedule: _Schedule, pairs: _Pairs) -> list[Row]:
    behaviour, rows = BEHAVIOUR[schedule.rules.game], []
    for index, name in enumerate(schedule.names):
        counts = [totals.counts[side] for (one, _), (totals, side) in pairs.items() if one == index]
        if counts:
            rates = behaviour.summary(np.sum(counts, axis=0))
            rows.append({"agent": name, **dict.fromkeys(behaviour.rates), **rates})
    return rows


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
