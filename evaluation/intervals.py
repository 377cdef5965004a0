"""95% intervals for means and rates whose games are not independent."""

import functools
import math

import numpy as np
from scipy.special import stdtrit

from ..common.arrays import Array

TAIL = 0.025


def mean_interval(
    mean: float, deviations: float, samples: int, bound: float, is_sure: bool = True
) -> tuple[float, float]:
    """Student's interval, from the sum of squared `deviations`, for values within ±`bound`.

    A lopsided match may show no spread at all, so each side is at least wide enough for the
    worst outcome to have been missed by chance. Only a bound that `is_sure` cuts the interval.
    """
    margin = 0.0
    if samples > 1:
        margin = _student(samples) * math.sqrt(deviations / (samples - 1) / samples)
    unseen = 1 - TAIL ** (1 / samples)
    low = mean - max(margin, unseen * (bound + mean))
    high = mean + max(margin, unseen * (bound - mean))
    limit = bound if is_sure else math.inf
    return min(max(low, -limit), limit), max(min(high, limit), -limit)


def rate_interval(
    times: Array, out_of: Array, samples: int, is_share: bool
) -> tuple[float, float] | None:
    """For `times.sum() / out_of.sum()`, where each entry pools some of `samples` deals or series.

    A share gets Wilson's interval, for as many independent trials as would vary this much.
    """
    groups, total = int(np.count_nonzero(out_of)), float(out_of.sum())
    if groups < 2:
        return None
    rate, spread = float(times.sum()) / total, _student(groups)
    variance = float(np.square(times - rate * out_of).sum()) * groups / (groups - 1) / total**2
    if not (is_share and 0 <= rate <= 1):
        margin = spread * math.sqrt(variance)
        return rate - margin, rate + margin
    # With no spread to go by, each sample counts as a single trial.
    trials = min(rate * (1 - rate) / variance if variance > 1e-24 else samples, total)
    pull = spread**2 / trials
    margin = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = ((rate + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


@functools.lru_cache
def _student(samples: int) -> float:
    return float(stdtrit(samples - 1, 1 - TAIL))
