"""Configs: TOML files of settings and rules, and the resolved form that a run keeps."""

import dataclasses
import itertools
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, TypeAlias

import tomli_w

from ..common.files import read_toml, users_path
from ..common.options import suggestion, whole_number
from ..envs.core.game import GAMES, GameRules
from .settings import Settings
from .tasks.cards import CardTask
from .tasks.poker import POKER_GAMES, PokerTask
from .tasks.task import Task

FORMAT = 1
MAX_RULE_SETS = 100
ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

# These change neither what is learned nor what is logged, so a resumed run may alter them.
_FREE_ON_RESUME = ("threads", "device", "save_seconds")
# TOML has no null.
_NONE = "none"
_WEIGHT = "weight"


@dataclass(frozen=True)
class Config:
    game: str
    all_rules: tuple[GameRules, ...]
    """`[rules]`, then each `[[also]]`, as many times as its weight. Empty for poker."""
    settings: Settings

    def task(self) -> Task:
        return CardTask(self.all_rules) if self.all_rules else PokerTask(self.game)

    def as_toml(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, "game": self.game}
        document |= _with_nones_spelled(self.settings)
        if self.all_rules:
            document["rules"], *also = (
                _with_nones_spelled(rules) | ({_WEIGHT: weight} if weight > 1 else {})
                for rules, run in itertools.groupby(self.all_rules)
                for weight in [len(list(run))]
            )
            document |= {"also": also} if also else {}
        return tomli_w.dumps(document)

    def differences(self, stored: "Config") -> list[str]:
        """What keeps this from being the run that `stored` describes."""
        ours, theirs = self._identity(), stored._identity()
        return [
            f"{name} was {theirs.get(name)!r} and is now {ours.get(name)!r}"
            for name in theirs | ours
            if ours.get(name) != theirs.get(name)
        ]

    def _identity(self) -> dict[str, Any]:
        free = (*_FREE_ON_RESUME, "minutes") if self.settings.steps else _FREE_ON_RESUME
        values = {"game": self.game} | dataclasses.asdict(self.settings)
        for index, rules in enumerate(self.all_rules):
            table = f"also[{index - 1}]" if index else "rules"
            values |= {f"{table}.{name}": value for name, value in vars(rules).items()}
        return {name: value for name, value in values.items() if name not in free}


def resolve(
    game: str,
    source: ConfigSource | None = None,
    rules: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """The game's default settings, overridden by `source`, and then by the last two."""
    if game not in (known := (*GAMES, *POKER_GAMES)):
        raise ValueError(f"unknown game {game!r}; {suggestion(game, known)}")
    document = dict(source if isinstance(source, Mapping) else _read(source) if source else {})
    if whole_number("format", document.pop("format", FORMAT), 1) > FORMAT:
        raise ValueError(f"the config has a newer format than {FORMAT}; upgrade jugurk")
    if (made_for := _value_read("game", document.pop("game", game))) != game:
        raise ValueError(f"the config is for {made_for}, not {game}")
    first = _table("rules", document.pop("rules", {})) | dict(rules or {})
    also = document.pop("also", [])
    if not isinstance(also, list) or len(also) >= MAX_RULE_SETS:
        raise ValueError(f"also must be fewer than {MAX_RULE_SETS} tables, each headed [[also]]")
    tables = _weighted(first, [_table("also", table) for table in also])

    chosen = _values_read(document) | dict(overrides or {})
    if chosen.get("minutes") is not None:
        chosen.setdefault("steps", None)
    settings = Settings.from_mapping(packaged_settings(game) | chosen)
    settings.require_fit(game)
    if game in POKER_GAMES:
        if any(tables) or settings.opponents:
            raise ValueError(f"{game} takes no rules and no opponents")
        return Config(game, (), settings)
    if settings.tables < len(tables):
        raise ValueError(f"tables must be at least {len(tables)}, one for each set of rules")
    return Config(game, tuple(map(GAMES[game].rules_type.from_mapping, tables)), settings)


def packaged_settings(name: str) -> dict[str, Any]:
    """Empty for a game that has no config of its own."""
    file = _packaged().get(name)
    document = tomllib.loads(file.read_text("utf-8")) if file else {}
    return {key: value for key, value in document.items() if key not in ("format", "game")}


def _packaged() -> dict[str, Any]:
    files = resources.files("jugurk.configs").iterdir()
    return {file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")}


def _read(source: str | os.PathLike[str]) -> dict[str, Any]:
    """A file, or else one of the package's own configs by its name."""
    path, packaged = users_path(source), _packaged()
    if path.is_file() or path.name != os.fspath(source) or path.suffix:
        return read_toml(path)
    if path.name not in packaged:
        raise ValueError(f"unknown config {path.name!r}; {suggestion(path.name, sorted(packaged))}")
    return tomllib.loads(packaged[path.name].read_text("utf-8"))


def _weighted(first: dict[str, Any], also: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each set of options as many times as its weight. `also` holds changes to `first`."""
    weights = [
        whole_number(_WEIGHT, table.pop(_WEIGHT, 1), 1, MAX_RULE_SETS) for table in (first, *also)
    ]
    tables = [first | changes for changes in ({}, *also)]
    return [table for table, weight in zip(tables, weights, strict=True) for _ in range(weight)]


def _table(name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise TypeError(f"{name} must be a table of options, not {table!r}")
    return _values_read(table)


def _values_read(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _value_read(name, value) for name, value in table.items()}


def _value_read(name: str, value: Any) -> Any:
    # Every other text is a word from a fixed list, but a path's case matters.
    if isinstance(value, str) and name != "start_from":
        value = value.strip().lower()
    # TOML reads 2e6 as a float, and people write steps that way.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if value == _NONE else value


def _with_nones_spelled(options: Any) -> dict[str, Any]:
    return {name: _NONE if value is None else value for name, value in vars(options).items()}
