"""Bradley-Terry ratings and Nash averaging."""

import math

import numpy as np
from scipy import linalg, optimize, special

from ...common.arrays import Array
from ..intervals import TAIL

ELO = 400 / math.log(10)
_RESAMPLES = 400
# Virtual wins for each side of every pairing, which keep a clean sweep's rating finite.
_PRIOR = 0.5


def bradley_terry(points: Array, games: Array, players: int, seed: int) -> tuple[Array, Array]:
    """Ratings on the Elo scale with mean 0, and their 95% intervals.

    `points` and `games` are [agent, opponent, group of deals]. All pairings played the same
    deals, so each resample weights a group alike in all of them (the Bayesian bootstrap).
    """
    generator = np.random.default_rng(seed)
    outcomes = np.stack([points, np.maximum(games - points, 0)])
    played = games.any(axis=2)
    best = _fit(outcomes.sum(axis=3) + _PRIOR * played, players, np.zeros(len(points)))
    resamples = []
    for _ in range(_RESAMPLES):
        prior = generator.gamma(_PRIOR, size=outcomes.shape[:3]) * played
        weights = generator.exponential(size=points.shape[2])
        resamples.append(_fit(outcomes @ weights + prior, players, best))
    return ELO * best, ELO * np.quantile(resamples, [TAIL, 1 - TAIL], axis=0).T


def _fit(outcomes: Array, players: int, guess: Array) -> Array:
    """Log-strengths under which a seat wins in proportion to its strength."""
    wins, losses = outcomes
    field = math.log(players - 1)

    def loss(strengths: Array) -> tuple[float, Array]:
        odds = strengths[:, None] - strengths - field
        likelihood = wins * special.log_expit(odds) + losses * special.log_expit(-odds)
        excess = losses * special.expit(odds) - wins * special.expit(-odds)
        # The second term fixes the mean, which the games leave open.
        total = strengths.sum()
        return total**2 / 2 - likelihood.sum(), excess.sum(axis=1) - excess.sum(axis=0) + total

    def curvature(strengths: Array) -> Array:
        chance = special.expit(strengths[:, None] - strengths - field)
        spread = (wins + losses) * chance * (1 - chance)
        spread = spread + spread.T
        return np.asarray(np.diag(spread.sum(axis=1)) - spread + 1)

    fitted = optimize.minimize(loss, guess, jac=True, hess=curvature, method="trust-exact").x
    return np.asarray(fitted - fitted.mean())


def nash_average(returns: Array) -> tuple[Array, Array]:
    """The most even mixture of agents that none beats, and each agent's score against it.

    The game is the antisymmetric part of `returns[agent, opponent]`.
    """
    payoffs = (returns - returns.T) / 2
    scaled = payoffs / (np.abs(payoffs).max() or 1)
    weights = _widest_equilibrium(scaled)
    used = weights > 0
    # All equilibria tie with every agent that any of them uses, which leaves these directions.
    free = linalg.null_space(np.vstack([scaled[used][:, used], np.ones(used.sum())]), 1e-9)
    if free.size:
        start, others = weights[used], scaled[~used][:, used]
        limits = optimize.LinearConstraint(
            np.vstack([-free, others @ free]), ub=np.concatenate([start, -others @ start])
        )
        step = optimize.minimize(
            lambda step: -special.entr(np.maximum(start + free @ step, 0)).sum(),
            np.zeros(free.shape[1]),
            method="SLSQP",
            constraints=limits,
            tol=1e-13,
        ).x
        weights[used] = np.maximum(start + free @ step, 0)
    return weights, np.round(payoffs @ weights, 12) + 0.0


def _widest_equilibrium(payoffs: Array) -> Array:
    """One that uses every agent that any equilibrium does.

    Weights may be scaled freely, so maximising the sum of `min(weight, 1)` finds them all.
    """
    size = len(payoffs)
    identity = np.eye(size)
    solution = optimize.linprog(
        np.repeat([0, -1], size),
        A_ub=np.block([[payoffs, 0 * identity], [-identity, identity]]),
        b_ub=np.zeros(2 * size),
        bounds=[(0, None)] * size + [(0, 1)] * size,
    ).x
    weights = np.where(solution[size:] > 0.5, solution[:size], 0)
    return np.asarray(weights / weights.sum())
