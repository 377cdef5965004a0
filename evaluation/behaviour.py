"""How each agent plays: what is counted after every move, and the rates that are reported."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.game import PerGame


class Rate(NamedTuple):
    times: str
    out_of: str
    meaning: str
    is_share: bool = True


class Behaviour(NamedTuple):
    tally: Callable[[Record, int, int, Array, Array], None]
    """Count the move that `seat` has just made. `owners` gives each seat's row of `counts`."""
    rates: Mapping[str, Rate]

    @property
    def count_type(self) -> np.dtype[np.void]:
        names = {name for rate in self.rates.values() for name in (rate.times, rate.out_of)}
        return np.dtype([(name, np.int64) for name in sorted(names) or ["nothing"]])

    def summary(self, counts: Array) -> dict[str, float]:
        """The rates from one agent's counts, but for those of things that never came up."""
        named = dict(zip(self.count_type.names or (), counts.tolist(), strict=True))
        return {
            name: named[rate.times] / named[rate.out_of]
            for name, rate in self.rates.items()
            if named[rate.out_of]
        }


@kernel
def count_nothing(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    pass


BEHAVIOUR: PerGame[Behaviour] = PerGame(
    "evaluation.{game}.behaviour:BEHAVIOUR", lambda _: Behaviour(count_nothing, {})
)
