"""A run's config, resolved: its rules, its learners' settings, and who sits with whom."""

import copy
import dataclasses
import functools
import itertools
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tomli_w

from ...agents.neural.checkpoint import MLP
from ...agents.neural.parts import imported
from ...agents.neural.summary import SUMMARIES
from ...common.arrays import Array
from ...common.options import Options, suggestion
from ...envs.core.game import GameRules
from .. import algorithms
from ..algorithm import Algorithm
from ..league import AGENT, League, Role, Stage
from ..tasks.card_task import CardTask
from ..tasks.poker import PokerTask
from ..tasks.task import Task
from .lineups import REST, Lineup, SeatingPlan
from .settings import Settings

FORMAT = 2
PARTS = ("algorithm", "network", "loss", "shaping", "callback")
"""The settings that may be a user's own code."""
NONE = "none"
"""TOML has no null."""
WEIGHT = "weight"

# These do not change what is learned, so a resumed run may alter them.
_FREE_ON_RESUME = ("threads", "device", "save_seconds", "callback")


@dataclasses.dataclass(frozen=True)
class Config:
    game: str
    all_rules: tuple[GameRules, ...]
    """`[rules]`, then each `[[also]]`, as many times as its weight. Empty for poker."""
    settings: Settings
    learners: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    """Each one's settings over the run's. Empty for the usual run of one."""
    lineups: tuple[Lineup, ...] = ()
    league: League | None = None
    objects: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    """Parts and opponents that were given as objects, under `SETTING` or `LEARNER.SETTING`."""
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)
    """The settings that the user chose, and no packaged config."""

    @property
    def names(self) -> list[str]:
        """Of all learners, a league's exploiters too."""
        return [*(self.learners or [AGENT]), *(self.league.names if self.league else ())]

    def settings_of(self, learner: str) -> Settings:
        if self.league and learner != AGENT:
            return self._league_settings[1]
        own = dict(self.learners.get(learner, {}))
        if own.get("algorithm", self.settings.algorithm) != self.settings.algorithm:
            own.setdefault("options", None)
        settings = Settings.from_mapping(vars(self.settings) | own)
        if settings.all_moves is None and any(each.has_partner(learner) for each in self.lineups):
            return dataclasses.replace(settings, all_moves=True)
        return settings

    def is_given(self, setting: str, learner: str) -> bool:
        """A learner with its own `start_from` is not bound by the shapes that the run has."""
        own = self.learners.get(learner, {})
        return setting in own or (setting in self.given and "start_from" not in own)

    def changed(self, learner: str, settings: Mapping[str, Any]) -> "Config":
        if not self.learners:
            return dataclasses.replace(
                self, settings=dataclasses.replace(self.settings, **settings)
            )
        now = vars(self.settings_of(learner))
        own = {**self.learners[learner], **{k: v for k, v in settings.items() if v != now[k]}}
        return dataclasses.replace(self, learners={**self.learners, learner: own})

    def is_users(self, setting: str, learner: str | None = None) -> bool:
        name = getattr(self.settings_of(learner) if learner else self.settings, setting)
        return isinstance(name, str) and (":" in name or setting not in ("algorithm", "network"))

    def part(self, setting: str, learner: str | None = None) -> Any:
        """The user's class or function for one of PARTS, or `None`. By default the first's."""
        learner = learner or self.names[0]
        if not self.is_users(setting, learner):
            return None
        key = f"{learner}.{setting}" if setting in self.learners.get(learner, {}) else setting
        part = imported(setting, self.objects.get(key, getattr(self.settings_of(learner), setting)))
        if key == "loss" and len(self.learners) > 1:
            # It may have weights, which each learner trains for itself.
            part = copy.deepcopy(part)
        return (
            part() if isinstance(part, type) and setting not in ("algorithm", "network") else part
        )

    def algorithm_of(self, learner: str) -> type[Algorithm]:
        settings = self.settings_of(learner)
        kind = self.part("algorithm", learner) or pkgutil.resolve_name(
            f"{algorithms.__name__}.{algorithms.BUILT_IN[settings.algorithm]}"
        )
        if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
            raise TypeError(f"algorithm must be a subclass of Algorithm, not {kind!r:.80}")
        for name in (settings.options or {}).keys() - kind.defaults.keys():
            hint = suggestion(name, kind.defaults) if kind.defaults else "it has none"
            raise ValueError(f"algorithm {settings.algorithm!r} has no option {name!r}; {hint}")
        return kind

    def seating_plan(self) -> SeatingPlan:
        """Without `lineups`: a league's, then the opponents', and last self-play."""
        first, settings = self.names[0], self.settings
        opponents = [
            # A folder may be called as the learner is.
            Lineup.read([first, f"./{each}" if each in self.names else each, REST])
            for each in self.objects.get("opponents", settings.opponents)
        ]
        lineups = self.lineups or (
            *(self.league.lineups() if self.league else ()),
            *opponents,
            *[Lineup.read([first, REST])] * (self.league is not None or self._share < 1),
        )
        tells_critics = bool(self.lineups or self.league or settings.series > 1)
        return SeatingPlan(
            lineups, self.names, self.all_rules, settings.tables, settings.series, tells_critics
        )

    def stage(self, progress: float) -> Stage:
        """What each learner does at this share of the run."""
        if self.league:
            players = max((rules.players for rules in self.all_rules), default=2)
            return self.league.stage(progress, players, self.settings, *self._league_settings)
        weights = [each.weight for each in self.lineups] or self.settings.opponent_weights
        return Stage(weights, [Role(self.settings_of(name), progress) for name in self.names])

    def table_lineups(self, plan: SeatingPlan, stage: Stage) -> Array:
        """Each table's line-up at this stage."""
        if self.lineups or self.league:
            return plan.share_out_by_rules(stage.weights)
        return plan.share_out(stage.weights, self._share)

    def task(self, plan: SeatingPlan) -> Task:
        if not self.all_rules:
            if plan.agents:
                raise ValueError(f"only learners play {self.game}, and {plan.agents[0][0]} is none")
            return PokerTask(self.game)
        each = {name: self.settings_of(name) for name in self.names}
        history = max(settings.history for settings in each.values())
        shapings = [self.part("shaping", name) or own.shaping for name, own in each.items()]
        opponents = [(agent, self.all_rules[rules]) for agent, rules in plan.agents]
        return CardTask(self.all_rules, self.settings, history, opponents, shapings)

    def as_toml(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, "game": self.game} | self.settings.stored()
        if self.all_rules:
            document["rules"], *document["also"] = (
                _stored(rules, self.all_rules[0].stored())
                | ({WEIGHT: weight} if weight > 1 else {})
                for rules, run in itertools.groupby(self.all_rules)
                for weight in [len(list(run))]
            )
        tables = {"also": document.pop("also", []), **self._tables()}
        return tomli_w.dumps(_nones_spelled(document | {k: v for k, v in tables.items() if v}))

    def differences(self, stored: "Config") -> list[str]:
        """What keeps this from being the run that `stored` describes."""
        ours, theirs = dict(self._identity()), dict(stored._identity())
        return [
            f"{name} was {theirs.get(name)!r} and is now {ours.get(name)!r}"
            for name in theirs | ours
            if ours.get(name) != theirs.get(name)
        ]

    @property
    def _share(self) -> float:
        return self.settings.opponent_share if self.settings.opponents else 0

    @functools.cached_property
    def _league_settings(self) -> tuple[Settings, Settings]:
        """The agent's after the warm-up, and the exploiters'."""
        assert self.league
        run, own = self.settings, dict(self.league.exploiter)
        # An exploiter begins with the agent's weights, and only a perceptron can gain inputs.
        can_remember = run.network == MLP and self.all_rules and SUMMARIES[self.game]
        own["history"] = max(run.history, own.get("history", 0) if can_remember else 0)
        plain = {"algorithm": "ppo", "slowdown": 1, "start_from": None}
        plain |= {"options": None, "loss": None, "shaping": None}
        slow, fast = vars(run) | dict(self.league.agent), vars(run) | plain | own
        return Settings.from_mapping(slow), Settings.from_mapping(fast)

    def _tables(self) -> dict[str, Any]:
        lineups = [each.stored() for each in self.lineups]
        league = self.league and vars(self.league)
        return {"learners": self.learners, "lineups": lineups, "league": league}

    def _identity(self) -> Iterator[tuple[str, Any]]:
        free = (*_FREE_ON_RESUME, "minutes") if self.settings.steps else _FREE_ON_RESUME
        yield "game", self.game
        for learner in self.learners or [AGENT]:
            prefix = f"learners.{learner}." if self.learners else ""
            for name, value in vars(self.settings_of(learner)).items():
                # A script's own module is `__main__` one day, and imported by its name the next.
                if name in PARTS and self.is_users(name, learner):
                    value = value.rpartition(":")[2]
                if name not in free:
                    yield prefix + name, value
        for index, rules in enumerate(self.all_rules):
            table = f"also[{index - 1}]" if index else "rules"
            yield from ((f"{table}.{name}", value) for name, value in vars(rules).items())
        yield from (("learners", list(self.learners)), ("lineups", self._tables()["lineups"]))
        yield from ((f"league.{k}", v) for k, v in (self._tables()["league"] or {}).items())


def _stored(options: Options, inherited: Iterable[str]) -> dict[str, Any]:
    """What `[[also]]` would inherit from `[rules]` is written even at its default."""
    return {name: getattr(options, name) for name in inherited} | options.stored()


def _nones_spelled(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _nones_spelled(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_nones_spelled, value)]
    return NONE if value is None else value
