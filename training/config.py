"""Configs: TOML files of settings and rules, and the resolved form that a run keeps."""

import dataclasses
import itertools
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, TypeAlias

import tomli_w

from ..agents.neural.checkpoint import GRU
from ..agents.neural.parts import imported, name_of_part
from ..agents.registry import name_of
from ..common.files import read_toml, users_path
from ..common.options import Options, suggestion, whole_number, word
from ..envs.core.game import GAMES, GameRules, game_named
from .settings import Settings
from .tasks.card_task import CardTask
from .tasks.poker import POKER_GAMES, PokerTask
from .tasks.task import Task

FORMAT = 1
MAX_RULE_SETS = 100
ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

PARTS = ("network", "loss", "shaping", "callback")
"""The settings that may be a user's own code."""
_USUAL_HISTORY = 32

# These do not change what is learned, so a resumed run may alter them.
_FREE_ON_RESUME = ("threads", "device", "save_seconds", "callback")
# TOML has no null.
_NONE = "none"
_WEIGHT = "weight"


@dataclass(frozen=True)
class Config:
    game: str
    all_rules: tuple[GameRules, ...]
    """`[rules]`, then each `[[also]]`, as many times as its weight. Empty for poker."""
    settings: Settings
    objects: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    """The parts and opponents that were given as objects. `settings` has their names."""
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)
    """The settings that were not left to the defaults."""

    def task(self) -> Task:
        if not self.all_rules:
            return PokerTask(self.game)
        opponents = self.objects.get("opponents", self.settings.opponents)
        return CardTask(self.all_rules, self.settings, opponents, self.part("shaping"))

    def is_users(self, setting: str) -> bool:
        name = getattr(self.settings, setting)
        return isinstance(name, str) and (setting != "network" or ":" in name)

    def part(self, setting: str) -> Any:
        """The user's class or function for one of PARTS, or `None`."""
        if not self.is_users(setting):
            return None
        part = imported(setting, self.objects.get(setting, getattr(self.settings, setting)))
        return part() if isinstance(part, type) and setting != "network" else part

    def as_toml(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, "game": self.game}
        document |= _with_nones_spelled(self.settings)
        if self.all_rules:
            document["rules"], *also = (
                _with_nones_spelled(rules, self.all_rules[0].stored())
                | ({_WEIGHT: weight} if weight > 1 else {})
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
        values = {"game": self.game} | vars(self.settings)
        # A script's own module is `__main__` one day, and imported by its name the next.
        values |= {name: values[name].rpartition(":")[2] for name in PARTS if self.is_users(name)}
        for index, rules in enumerate(self.all_rules):
            table = f"also[{index - 1}]" if index else "rules"
            values |= {f"{table}.{name}": value for name, value in vars(rules).items()}
        return {name: value for name, value in values.items() if name not in free}


def resolve(
    game: str,
    source: ConfigSource | None = None,
    rules: Mapping[str, Any] | GameRules | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """The game's default settings, overridden by `source`, and then by the last two."""
    game = game_called(game)
    if isinstance(rules, GameRules):
        if rules.game != game:
            raise ValueError(f"the rules are for {rules.game}, not {game}")
        rules = vars(rules)
    document = dict(source if isinstance(source, Mapping) else _read(source) if source else {})
    if whole_number("format", document.pop("format", FORMAT), 1) > FORMAT:
        raise ValueError(f"the config has a newer format than {FORMAT}; upgrade jugurk")
    if (made_for := game_called(document.pop("game", game), imports=False)) != game:
        raise ValueError(f"the config is for {made_for}, not {game}")
    first = _table("rules", document.pop("rules", {})) | dict(rules or {})
    also = document.pop("also", [])
    if not isinstance(also, list) or len(also) >= MAX_RULE_SETS:
        raise ValueError(f"also must be fewer than {MAX_RULE_SETS} tables, each headed [[also]]")
    tables = _weighted(first, [_table("also", table) for table in also])

    chosen = _merged(_values_read(document), overrides or {})
    given, objects = frozenset(chosen), _take_objects(chosen)
    if word(chosen.get("network")) == GRU:
        chosen.setdefault("history", _USUAL_HISTORY)
    if chosen.get("minutes") is not None:
        chosen.setdefault("steps", None)
    settings = Settings.from_mapping(packaged_settings(game) | chosen)
    settings.require_fit(game)
    if game in POKER_GAMES:
        if any(tables) or settings.opponents or settings.history or settings.shaping:
            raise ValueError(f"{game} takes no rules, opponents, history or shaping")
        return Config(game, (), settings, objects, given)
    if settings.tables < len(tables):
        raise ValueError(f"tables must be at least {len(tables)}, one for each set of rules")
    all_rules = tuple(map(GAMES[game].rules_type.from_mapping, tables))
    return Config(game, all_rules, settings, objects, given)


def game_called(name: str, imports: bool = True) -> str:
    """The game's own name, from a typed one or from `module:game`."""
    if isinstance(name, str) and ":" in name:
        return game_named(name).name if imports else str(word(name.rpartition(":")[2]))
    if word(name) not in (known := (*GAMES, *POKER_GAMES)):
        raise ValueError(f"unknown game {name!r}; {suggestion(name, known)}")
    return str(word(name))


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


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers override earlier ones. `shaping.lie` sets one price, and keeps the others."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if "opponents" in layer:
            merged.pop("opponent_weights", None)
        merged |= {name: value for name, value in layer.items() if not name.startswith("shaping.")}
        for name, price in layer.items():
            if (deed := name.removeprefix("shaping.")) != name:
                if not isinstance(prices := merged.get("shaping") or {}, Mapping):
                    raise ValueError(f"{name} cannot be added to the shaping {prices!r}")
                merged["shaping"] = {**prices, deed: price}
    return merged


def _take_objects(chosen: dict[str, Any]) -> dict[str, Any]:
    """Leave their names in their place."""
    objects = {name: chosen[name] for name in PARTS if callable(chosen.get(name))}
    if hasattr(objects.get("network"), "state_dict") and not isinstance(objects["network"], type):
        raise TypeError("network must be a class, to be called with a spec, and not a ready module")
    chosen |= {name: None for name in PARTS if word(chosen.get(name)) == _NONE}
    chosen |= {name: name_of_part(part) for name, part in objects.items()}
    opponents = chosen.get("opponents", [])
    if isinstance(opponents, Mapping):
        opponents = list(opponents.items())
    elif not isinstance(opponents, list | tuple):
        opponents = [] if opponents is None else [opponents]
    if any(isinstance(each, list | tuple) for each in opponents):
        if chosen.get("opponent_weights"):
            raise ValueError("opponents has weights of its own, so leave out opponent_weights")
        if not all(isinstance(each, list | tuple) and len(each) == 2 for each in opponents):
            raise ValueError("opponents with weights must all be pairs of an agent and a weight")
        opponents, chosen["opponent_weights"] = zip(*opponents, strict=True)
    if "opponents" in chosen:
        objects["opponents"], chosen["opponents"] = tuple(opponents), [*map(name_of, opponents)]
    return objects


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
    # Every other text is a word from a fixed list, but case matters in a path and in code.
    if isinstance(value, str):
        keeps_case = name in ("start_from", "opponents", *PARTS) and word(value) != _NONE
        value = value if keeps_case else word(value)
    # TOML reads 2e6 as a float, and people write steps that way.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if isinstance(value, str) and value == _NONE else value


def _with_nones_spelled(options: Options, inherited: Iterable[str] = ()) -> dict[str, Any]:
    """What `[[also]]` would inherit from `[rules]` is written even at its default."""
    values = {name: getattr(options, name) for name in inherited} | options.stored()
    return {name: _NONE if value is None else value for name, value in values.items()}
