"""A sweep's file: a training config, the values to vary in it, and how runs are judged."""

import dataclasses
import itertools
import math
import os
from collections.abc import Mapping
from typing import Any

from ..agents import make
from ..common.files import read_toml, users_path
from ..common.options import Options, one_of, option
from ..envs.core.game import GAMES
from ..evaluation.matches import MAX_GAMES
from .config import Config, resolve
from .run import check

MAX_RUNS = 10_000
_RULES = "rules."


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(Options):
    opponent: str = option("heuristic", "the agent that every run is measured against")
    games: int = option(10_000, "games for each run", 1, MAX_GAMES)
    seed: int = option(1000, "chooses the deals, which all runs share", 0)


class Grid:
    """Every run is checked here, before the first one starts."""

    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        base = dict(source) if isinstance(source, Mapping) else read_toml(users_path(source))
        self.game: str = one_of("game", base.get("game"), GAMES)
        self.axes = _axes(_table("grid", base.pop("grid", {})))
        self.evaluation = Evaluation.from_mapping(_table("evaluation", base.pop("evaluation", {})))
        self.base = base
        self.points = [
            dict(zip(self.axes, values, strict=True))
            for values in itertools.product(*self.axes.values())
        ]
        self.configs = [self._config(point) for point in self.points]
        for rules in dict.fromkeys(config.all_rules[0] for config in self.configs):
            make(self.evaluation.opponent, rules)
        for config in self.configs:
            check(config)

    def _config(self, point: dict[str, Any]) -> Config:
        # One thread a run unless the file says more, since runs go side by side.
        document = {"threads": 1, **self.base, "rules": _table("rules", self.base.get("rules", {}))}
        for name, value in point.items():
            table = document["rules"] if name.startswith(_RULES) else document
            table[name.removeprefix(_RULES)] = value
        config = resolve(self.game, document)
        if config.settings.steps and config.settings.minutes:
            raise ValueError(
                "a sweep takes steps or minutes, not both, so that runs are comparable"
            )
        return config


def _table(name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise TypeError(f"{name} must be a table, headed [{name}], not {table!r}")
    return dict(table)


def _axes(grid: dict[str, Any]) -> dict[str, list[Any]]:
    rules = _table("grid.rules", grid.pop("rules", {}))
    axes = {_RULES + name: values for name, values in rules.items()} | grid
    if not axes:
        raise ValueError("a sweep needs a [grid] table with values to try, such as seed = [0, 1]")
    for name, values in axes.items():
        if not isinstance(values, list | tuple | range) or not values:
            raise TypeError(f"grid.{name} must be a list of values to try, not {values!r}")
    if (runs := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}")
    for name, values in axes.items():
        if len(set(map(repr, values))) < len(values):
            raise ValueError(f"grid.{name} has a value twice")
    # Seeds vary fastest, so that the runs of one setting stand together.
    return {name: list(axes[name]) for name in sorted(axes, key=lambda name: name == "seed")}
