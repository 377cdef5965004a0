"""A sweep's file: a training config, the values to vary in it, and how runs are judged."""

import dataclasses
import itertools
import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...agents.registry import AgentSpec, make, name_of, names, read_once
from ...common.files import read_toml, users_path
from ...common.options import Options, option
from ...envs.core.game import game_named
from ...evaluation.matches import MAX_GAMES, MAX_SERIES
from ..checks import check
from ..config import Config
from ..exploiters.attack import check_exploiter
from ..resolving import resolve

MAX_RUNS = 10_000
_RULES = "rules"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(Options):
    opponent: str = option("heuristic", "the agent that every run is measured against")
    games: int = option(10_000, "games for each run", 1, MAX_GAMES)
    seed: int = option(1000, "chooses the deals, which all runs share", 0)
    series: int = option(1, "games for which a player lives", 1, MAX_SERIES, added=True)


class Plan(NamedTuple):
    """One run, and how it is judged."""

    config: Config
    opponent: AgentSpec
    evaluation: Evaluation
    exploiter: dict[str, Any] | None


class Grid:
    """Every run is checked here, before the first one starts.

    For runs that go `elsewhere`, this machine need not have their GPU.
    """

    def __init__(
        self, source: str | os.PathLike[str] | Mapping[str, Any], elsewhere: bool = False
    ) -> None:
        base = dict(source) if isinstance(source, Mapping) else read_toml(users_path(source))
        self.game = base["game"] = game_named(base.get("game")).name  # type: ignore[arg-type]
        axes = _axes(_table("grid", base.pop("grid", {})))
        evaluation = _table("evaluation", base.pop("evaluation", {}))
        self.exploiter = _table("exploiter", base.pop("exploiter")) if "exploiter" in base else None
        self.base, self.axes = plain(base), plain(axes)
        self.points = _combinations(self.axes)
        configs = [self._config(base, point) for point in _combinations(axes)]

        all_rules = list(dict.fromkeys(config.all_rules[0] for config in configs))
        usual = Evaluation.opponent if Evaluation.opponent in names(all_rules[0]) else "random"
        opponent = evaluation.get("opponent", usual)
        for rules in all_rules:
            make(opponent, rules)
            if self.exploiter is not None:
                check_exploiter(rules, self.exploiter)
        self.evaluation = Evaluation.from_mapping(evaluation | {"opponent": name_of(opponent)})
        opponents = {rules: read_once(opponent, rules) for rules in all_rules}
        self.plans = [
            Plan(config, opponents[config.all_rules[0]], self.evaluation, self.exploiter)
            for config in configs
        ]
        for config in configs[:: len(axes.get("seed", [0]))]:
            check(_without_gpu(config) if elsewhere else config, varied=axes)

    def _config(self, base: dict[str, Any], point: dict[str, Any]) -> Config:
        # One thread a run unless the file says more, since runs go side by side.
        document = {"threads": 1, **base, _RULES: _table(_RULES, base.get(_RULES, {}))}
        for name, value in point.items():
            table = document[_RULES] if name.startswith(f"{_RULES}.") else document
            table[name.removeprefix(f"{_RULES}.")] = value
        config = resolve(self.game, document)
        if config.settings.steps and config.settings.minutes:
            raise ValueError(
                "a sweep takes steps or minutes, not both, so that runs are comparable"
            )
        return config


def plain(value: Any) -> Any:
    """`value` for a file or a label. A class, a function or an agent becomes its name."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each) for each in value]
    return value if isinstance(value, str | int | float | None) else name_of(value)


def _without_gpu(config: Config) -> Config:
    if config.settings.device.startswith("cuda:"):
        raise ValueError("Ray chooses each run's GPU; give device = 'cuda', with no number")
    if config.settings.device != "cuda":
        return config
    return dataclasses.replace(config, settings=dataclasses.replace(config.settings, device="cpu"))


def _combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _table(name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise TypeError(f"{name} must be a table, headed [{name}], not {table!r}")
    return dict(table)


def _axes(grid: dict[str, Any]) -> dict[str, list[Any]]:
    """A table's keys become `table.key`."""
    axes: dict[str, Any] = {}
    for name, entry in ({_RULES: _table("grid.rules", grid.pop(_RULES, {}))} | grid).items():
        is_table = isinstance(entry, Mapping)
        for axis, values in (entry if is_table else {name: entry}).items():
            axis = f"{name}.{axis}" if is_table else str(axis)
            if axis in axes:
                raise ValueError(f"the grid has {axis} twice")
            axes[axis] = values.tolist() if isinstance(values, np.ndarray) else values
    if not axes:
        raise ValueError("a sweep needs a [grid] table with values to try, such as seed = [0, 1]")
    for name, values in axes.items():
        if not isinstance(values, list | tuple | range) or not values:
            raise TypeError(f"grid.{name} must be a list of values to try, not {values!r}")
        if (table := name.rpartition(".")[0]) in axes:
            raise ValueError(f"grid.{name} would override grid.{table}; vary only one of them")
    if (runs := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}")
    for name, values in axes.items():
        if len(set(map(repr, plain(values)))) < len(values):
            raise ValueError(f"grid.{name} has a value twice, or two of one name")
    # Seeds vary fastest, so that the runs of one setting stand together.
    return {name: list(axes[name]) for name in sorted(axes, key=lambda name: name == "seed")}
