"""The parts that make up a game, and the register of games."""

import dataclasses
import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from ...common.arrays import Array, Record
from ...common.options import Options, suggestion
from .cards import ALL_CARDS
from .fields import Field, layout_of, record_type
from .loops import Loops, compile_loops

GAMES: dict[str, "Game"] = {}
Part = TypeVar("Part")


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameRules(Options):
    """What the options of every game have in common."""

    game: ClassVar[str]
    players: int

    def state_fields(self) -> dict[str, Any]:
        """The options as fields of the state record."""
        raise NotImplementedError

    def deck(self) -> int:
        """The set of cards that the game is played with."""
        return ALL_CARDS

    def largest_return(self) -> float | None:
        """No game's return lies further from zero than this, or `None` if that is not known."""
        return None

    def seats_reached(self) -> int:
        """How many seats, counted from the dealer's left, can get to act before the game ends."""
        return self.players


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
    draw: Callable[[Any], Array] | None = None
    """A view as a picture."""
    rulebook: Callable[[Any], list[str]] = lambda _rules: []
    """The rules under these options, in a few short paragraphs."""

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
        return compile_loops(self.start, self.apply, self.observe)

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


class PerGame(dict[str, Part]):
    """What one layer needs of each game, imported on first use.

    `path` is where the package keeps it, such as `"agents.{game}:RUNGS"`. A game that has
    nothing there gets `default(name)`, unless it has been assigned a part of its own.
    """

    def __init__(self, path: str, default: Callable[[str], Part]) -> None:
        self._path, self._default = path, default

    def __missing__(self, game: str) -> Part:
        module, _, name = f"jugurk.{self._path.format(game=game)}".partition(":")
        try:
            part = getattr(importlib.import_module(module), name, None)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            part = None
        return self.setdefault(game, self._default(game) if part is None else part)


def lacking(feature: str) -> Callable[[str], NoReturn]:
    """The default of a `PerGame` that has none."""

    def refuse(game: str) -> NoReturn:
        raise ValueError(f"{feature} is not available for the game {game!r}")

    return refuse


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
