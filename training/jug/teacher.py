"""One policy for a range of `tell`, from policies that each know one value of it."""

from collections.abc import Mapping

import numpy as np

from ...agents.contract import Policy
from ...common.arrays import Array
from ...envs import jug

# A network fits worst at the ends of a range, so each gets this much of a gap's games more.
_MORE_AT_AN_END = 0.5


class Teacher:
    """Between two values of `tell`, it mixes their policies by how near each is."""

    def __init__(self, policies: Mapping[float, Policy]) -> None:
        self._tells = sorted(policies)
        self._policies = [policies[tell] for tell in self._tells]

    def spread_of_tells(self, games: int) -> Array:
        """A `tell` for each game, with as many in each gap between the known values."""
        known = np.arange(len(self._tells))
        places = np.linspace(-_MORE_AT_AN_END, known[-1] + _MORE_AT_AN_END, games)
        return np.interp(places, known, self._tells)

    def probabilities(self, observations: Array, masks: Array) -> Array:
        """They add up to less than 1 after picks that one of the two would not have made."""
        tells, mixed = jug.GAME.records(observations)["tell"], np.zeros(masks.shape, np.float32)
        for is_own, policy in zip(np.eye(len(self._tells)), self._policies, strict=True):
            # Observations round the option to 32 bits.
            shares = np.interp(tells, np.array(self._tells, np.float32), is_own)
            if len(rows := np.flatnonzero(shares)):
                answers = policy.probabilities(observations[rows], masks[rows])
                mixed[rows] += shares[rows, None] * answers
        return mixed
