"""Every decision of an agent in many games, with its circumstances."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..agents.registry import AgentSpec, make
from ..common.arrays import Array
from ..common.options import suggestion, whole_number
from ..envs.core.game import GameRules
from ..envs.core.tables import Tables
from .guide import GUIDES, Columns

MAX_GAMES = 100_000
MAX_DECISIONS = 20_000_000
_TABLES_AT_ONCE = 4096


class Share(NamedTuple):
    """A share of `decisions`, and its 95% interval, taken over games."""

    value: float
    low: float
    high: float
    decisions: int

    def __repr__(self) -> str:
        if not self.decisions:
            return "never came up"
        return f"{self.value:.1%} ({100 * self.low:.1f} to {100 * self.high:.1f})"


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Habits:
    """A row for each answered lay in Jug, or each play that had an alternative in Agurk.

    `columns` are NumPy arrays. A column in `labels` holds indices into its labels, and
    conditions name them. A condition is a value, or a list or range of values.
    """

    agent: str
    rules: GameRules
    columns: Mapping[str, Array]
    labels: Mapping[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.columns["game"])

    def __repr__(self) -> str:
        return f"<Habits of {self.agent}: {len(self):,} decisions by {', '.join(self.columns)}>"

    def where(self, **conditions: Any) -> "Habits":
        """The decisions that meet every condition, such as `hand=1` or `evidence="tell"`."""
        rows = self._meets(conditions)
        columns = {name: column[rows] for name, column in self.columns.items()}
        return dataclasses.replace(self, columns=columns)

    def share(self, **conditions: Any) -> Share:
        """How many of the decisions meet every condition, such as `lay="lie"`."""
        met = self._meets(conditions)
        if not len(met):
            return Share(np.nan, 0.0, 1.0, 0)
        _, games, totals = np.unique(self.columns["game"], return_inverse=True, return_counts=True)
        value, count = float(met.mean()), len(totals)
        # Decisions in one game are not independent, so the error is that of a ratio over games.
        squares = np.square(np.bincount(games, met) - value * totals).sum()
        freedom = max(count - 1, 1)
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(squares * count / freedom) / len(met))
        unseen = 1 - 0.025 ** (1 / count)
        low, high = value - max(margin, unseen * value), value + max(margin, unseen * (1 - value))
        return Share(value, max(low, 0.0), min(high, 1.0), len(met))

    def _meets(self, conditions: Mapping[str, Any]) -> Array:
        rows = np.ones(len(self), bool)
        for name, wanted in conditions.items():
            if name not in self.columns:
                raise ValueError(f"unknown column {name!r}; {suggestion(name, self.columns)}")
            values = list(wanted) if isinstance(wanted, list | tuple | set | range) else [wanted]
            if labels := self.labels.get(name):
                for value in set(values).difference(labels):
                    raise ValueError(f"unknown {name} {value!r}; {suggestion(value, labels)}")
                values = list(map(labels.index, values))
            rows &= np.isin(self.columns[name], values)
        return rows


def habits(agent: AgentSpec, rules: GameRules, games: int = 10_000, seed: int = 0) -> Habits:
    """Watch `agent` play itself. The manual lists each game's columns."""
    games = whole_number("games", games, 1, MAX_GAMES)
    player = make(agent, rules, seed)
    parts: list[Columns] = []
    decisions = 0
    for first in range(0, games, _TABLES_AT_ONCE):
        tables = Tables(rules, min(_TABLES_AT_ONCE, games - first), seed, first)
        states, rows = tables.states, tables.all_rows
        tables.start(rows)
        while len(rows):
            actions = player.sample(*tables.observe(rows))
            kept, _, columns = GUIDES[rules.game].watch(states[rows], actions)
            parts.append({"game": (first + rows[kept]).astype(np.int32), **_small(columns, kept)})
            if (decisions := decisions + kept.sum()) > MAX_DECISIONS:
                raise ValueError(f"these games have over {MAX_DECISIONS:,} decisions; watch fewer")
            tables.play(rows, actions)
            rows = rows[~(states["terminated"][rows] | states["truncated"][rows])]
    labels = GUIDES[rules.game].labels(tables.game.action_names(rules))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Habits(player.name, rules, columns, labels)


def _small(columns: Columns, kept: Array) -> Columns:
    return {name: column[kept].astype(np.int16) for name, column in columns.items()}
