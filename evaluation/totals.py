"""Sums over deals, whose size does not grow with the games, and the estimates made from them."""

import dataclasses
import math
from typing import Self

import numpy as np
from scipy.special import stdtrit

from ..common.arrays import Array
from ..envs.core.game import GameRules
from .arena import Played
from .behaviour import BEHAVIOUR

TAIL = 0.025
GROUPS = 200
"""Deals are pooled into this many groups, which the ratings resample."""


@dataclasses.dataclass(frozen=True)
class Match:
    """How one agent did."""

    games: int
    win_rate: float
    """A win shared by k seats counts 1/k, and a truncated game 0."""
    mean_return: float
    interval: tuple[float, float]
    """95%, of the mean return, taken over deals."""
    narrowing: float | None
    """How many times wider the interval would be with a new deal for every game."""
    mean_length: float
    """Steps a game, over all seats."""
    behaviour: dict[str, float]
    """Rates of things that never came up are left out."""


@dataclasses.dataclass(frozen=True)
class Totals:
    """Each array has a row for each agent. An agent in several seats gets their mean."""

    deals: Array
    wins: Array
    returns: Array
    """[agent, rotation]"""
    game_squares: Array
    deal_squares: Array
    counts: Array
    group_points: Array
    """[agent, group]: wins, with a truncated game shared among all seats."""
    group_deals: Array
    length: Array
    """Steps and games in all."""

    @classmethod
    def of(cls, played: Played, lineups: Array, first_deal: int) -> Self:
        seated = lineups == np.arange(len(played.counts))[:, None, None]
        present = seated.any(axis=2)
        shares = seated / np.maximum(seated.sum(axis=2, keepdims=True), 1)
        undecided = (1 - played.wins.sum(axis=2, keepdims=True)) / lineups.shape[1]
        returns, wins, points = (
            np.einsum("adp,drp->adr", shares, outcome)
            for outcome in (played.returns, played.wins, played.wins + undecided)
        )
        groups = (first_deal + np.arange(len(lineups))) % GROUPS
        return cls(
            deals=present.sum(axis=1),
            wins=wins.sum(axis=(1, 2)),
            returns=returns.sum(axis=1),
            game_squares=np.square(returns).sum(axis=(1, 2)),
            deal_squares=np.square(returns.mean(axis=2)).sum(axis=1),
            counts=played.counts,
            group_points=np.array([np.bincount(groups, row, GROUPS) for row in points.sum(axis=2)]),
            group_deals=np.array([np.bincount(groups, row, GROUPS) for row in present]),
            length=np.array([played.steps, lineups.size]),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})

    def match(self, agent: int, rules: GameRules) -> Match:
        deals = int(self.deals[agent])
        games = deals * rules.players
        mean = float(self.returns[agent].sum() / games)
        shared = max(self.deal_squares[agent] - deals * mean**2, 0.0)
        # With separate deals, the seats' variances add up.
        separate = self.game_squares[agent] - np.square(self.returns[agent]).sum() / deals
        separate = max(separate, 0.0) / rules.players**2
        return Match(
            games=games,
            win_rate=float(self.wins[agent] / games),
            mean_return=mean,
            interval=interval(mean, shared, deals, rules.largest_return() or 1.0),
            narrowing=math.sqrt(separate / shared) if shared > 1e-9 * deals else None,
            mean_length=float(self.length[0] / self.length[1]),
            behaviour=BEHAVIOUR[rules.game].summary(self.counts[agent]),
        )


def interval(mean: float, deviations: float, deals: int, bound: float) -> tuple[float, float]:
    """Student's 95% interval, from the sum of squared `deviations`, for values within ±`bound`.

    A lopsided match may show no spread at all, so each side is at least wide enough for the
    worst outcome to have been missed by chance.
    """
    margin = 0.0
    if deals > 1:
        margin = float(stdtrit(deals - 1, 1 - TAIL)) * math.sqrt(deviations / (deals - 1) / deals)
    unseen = 1 - TAIL ** (1 / deals)
    low = mean - max(margin, unseen * (bound + mean))
    high = mean + max(margin, unseen * (bound - mean))
    return max(low, -bound), min(high, bound)
