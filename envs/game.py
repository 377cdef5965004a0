"""The parts that make up a game, and the register of games."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .compiler import Record
from .fields import Field, layout_of, record_type
from .loops import Array, Loops, compile_loops
from .options import Options, suggestion

GAMES: dict[str, "Game"] = {}


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameRules(Options):
    """What the options of every game have in common."""

    game: ClassVar[str]
    players: int

    def state_fields(self) -> dict[str, Any]:
        """The options as fields of the state record."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Game:
    """Everything that the adapters, agents and solvers need to know of one game."""

    name: str
    version: int
    rules_type: type[GameRules]
    state_type: np.dtype[np.void]
    fields: Sequence[Field]
    action_names: Callable[[Any], tuple[str, ...]]
    start: Callable[[Record, int], None]
    """Begin the table's next game, with this dealer."""
    apply: Callable[[Record, int], None]
    """Play a legal action for the seat to act."""
    forfeit: Callable[[Record], None]
    observe: Callable[[Record, int, Record], None]
    view: Callable[[Record, int | None, bool], Any]
    """Named fields: what a seat knows (`None`: a spectator), or with `True` every card."""
    narrate: Callable[[Any], list[str]]
    """A view's latest public move, in sentences."""
    describe: Callable[[Any], str]
    """A view as text."""

    def __post_init__(self) -> None:
        GAMES[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return game_named, (self.name,)

    @functools.cached_property
    def layout(self) -> Mapping[str, slice]:
        return layout_of(self.fields)

    @functools.cached_property
    def observation_type(self) -> np.dtype[np.void]:
        return record_type(self.fields)

    @functools.cached_property
    def loops(self) -> Loops:
        return compile_loops(self.name, start=self.start, apply=self.apply, observe=self.observe)

    @property
    def observation_size(self) -> int:
        return self.observation_type.itemsize // 4

    @property
    def actions(self) -> int:
        return int(self.state_type["legal"].shape[0])

    def records(self, observations: Array) -> Array:
        """Rows of flat observations as records with named fields, sharing their memory."""
        return np.ascontiguousarray(observations, np.float32).view(self.observation_type)[:, 0]

    def blank_states(self, rules: GameRules, count: int) -> Array:
        """State records that hold the options and await a seed and a deal."""
        state = np.zeros(1, self.state_type)
        for name, value in rules.state_fields().items():
            state[name] = value
        return np.repeat(state, count)


def game_named(name: str) -> Game:
    if name not in GAMES:
        raise ValueError(f"unknown game {name!r}; {suggestion(name, GAMES)}")
    return GAMES[name]


def game_of(rules: GameRules) -> Game:
    if not isinstance(rules, GameRules):
        raise TypeError(f"rules must be a game's Rules, such as jug.Rules(), not {rules!r}")
    return GAMES[rules.game]


def seat_name(seat: int) -> str:
    return f"player_{seat}"
