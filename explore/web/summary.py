"""How people do against each agent. A person's games are alike, so each person is one sample."""

import collections
import statistics
from collections.abc import Sequence

import numpy as np

from ...envs.core.game import GameRules
from ...evaluation.intervals import mean_interval, rate_interval
from ...evaluation.tournament.display import Section
from .archive import Archive, Outcome

_COUNTS = ["people", "games", "given up", "unfinished"]
_FIGURES = ["won", "95% interval", "return", "95% interval"]
_NOTE = (
    "The figures are the people's. Each person's finished games are averaged first, so everyone "
    "counts once, and the intervals are over people. A shared win counts as won, and a game that "
    "was given up as lost. The return is a game's total reward, and 0 is even."
)


def summary_table(archive: Archive, rules: GameRules, agents: Sequence[str]) -> Section:
    games = [game for name in archive.visitors() for game in archive.outcomes(name).values()]
    rows = [
        [agent, *summary_row([game for game in games if game.agent == agent], rules)]
        for agent in agents
    ]
    return Section("People against each agent", _NOTE, ["agent", *_COUNTS, *_FIGURES], rows)


def summary_row(games: Sequence[Outcome], rules: GameRules) -> list[str]:
    finished = [game for game in games if game.result]
    by_person = collections.defaultdict(list)
    for game in finished:
        by_person[game.visitor].append(game)
    people, given_up = len(by_person), sum(game.gave_up for game in finished)
    counts = [f"{n:,}" for n in (people, len(finished), given_up, len(games) - len(finished))]
    if not people:
        return [*counts, *["-"] * len(_FIGURES)]

    wins = np.array(
        [statistics.fmean(game.result == "won" for game in own) for own in by_person.values()]
    )
    returns = np.array(
        [statistics.fmean(game.reward for game in own) for own in by_person.values()]
    )
    mean, won = float(returns.mean()), f"{wins.mean():.0%}"
    # One person says nothing of how people differ.
    if not (won_range := rate_interval(wins, np.ones(people), people, is_share=True)):
        return [*counts, won, "-", f"{mean:+z.2f}", "-"]
    bound = rules.largest_return()
    low, high = mean_interval(
        mean,
        float(returns.var()) * people,
        people,
        bound or max(abs(game.reward) for game in finished),
        is_sure=bound is not None,
    )
    won_interval = "{:.0%} to {:.0%}".format(*won_range)
    return [*counts, won, won_interval, f"{mean:+z.2f}", f"{low:+z.2f} to {high:+z.2f}"]
