"""One node of a game's tree. It never changes, so that states are cloned for nothing."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ...common.arrays import Array
from ...common.compiler import kernel
from ...envs.core.events import NEW_GAME, Event
from ...envs.core.game import Game, GameRules, game_named, game_of
from ...envs.core.history import recorder_for
from .dealer import DEALERS, Dealer, Drawn, copy_of

CHANCE, TERMINAL = -1, -4
"""OpenSpiel's numbers for them."""
_VERSION = 1
_ROW = np.zeros(1, np.int64)
# Solvers walk a short game's tree again and again, so that many of its nodes are kept.
_SHORT_GAME, _KEPT_NODES = 32, 100_000


class Told(NamedTuple):
    """One observer's events."""

    rows: bytes
    text: str


class Tree:
    """What the nodes of one game share."""

    def __init__(self, dealer: Dealer) -> None:
        self.dealer, self.rules, self.game = dealer, dealer.rules, game_of(dealer.rules)
        self.room = _KEPT_NODES if dealer.limits()[0] <= _SHORT_GAME else 0
        self.line = functools.lru_cache(maxsize=16_384)(self._line)

    def root(self) -> "Node":
        return Node(self, None, NEW_GAME, NEW_GAME, ())

    def _line(self, row: bytes, first_seat: int) -> str:
        (event,) = events_in(np.frombuffer(row, np.int16)[None], first_seat, self.rules)
        return f"\n{self.dealer.worded(str(event))}"


class Node:
    """`step` led here from the parent. It is `action`, or the last of the outcomes `drawn` for it.

    While chance has its say on an action, the table and the events are those before it.
    """

    __slots__ = (
        *("tree", "parent", "step", "action", "drawn"),
        *("outcomes", "states", "player", "gains", "_children", "_told"),
    )

    def __init__(
        self, tree: Tree, parent: Self | None, step: int, action: int, drawn: Drawn
    ) -> None:
        self.tree, self.parent, self.step = tree, parent, step
        self.action, self.drawn = action, drawn
        self.states: Array = parent.states if parent else tree.game.blank_states(tree.rules, 1)
        self.gains: Array = parent.gains if parent else np.zeros_like(self.states["rewards"][0])
        self.outcomes = tree.dealer.outcomes(self.states, action, drawn)
        self.player = CHANCE
        self._children: dict[int, Self] = {}
        self._told: dict[int, Told] = {}
        if not self.outcomes:
            self.states = states = copy_of(self.states)
            tree.dealer.play(states, action, drawn)
            self.gains = self.gains + states["rewards"][0]
            is_over = states["terminated"].item() or states["truncated"].item()
            self.player = TERMINAL if is_over else states["seat"].item()

    def __deepcopy__(self, _memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain values alone, so that a stored state outlives changes to these classes."""
        node, history, rules = self, [], self.tree.rules
        while node.parent:
            history.append(node.step)
            node = node.parent
        parameters = self.tree.dealer.parameters
        return restore, (_VERSION, rules.game, rules.stored(), parameters, history[::-1])

    @property
    def is_dealt(self) -> bool:
        return self.action != NEW_GAME or self.player != CHANCE

    def legal(self) -> list[int]:
        return list(self.states["legal"][0].nonzero()[0].tolist())

    def child(self, step: int) -> Self:
        if child := self._children.get(step):
            return child
        if self.player == CHANCE:
            if all(step != outcome for outcome, _ in self.outcomes):
                raise ValueError(f"chance outcome {step} is not possible here")
            child = type(self)(self.tree, self, step, self.action, (*self.drawn, step))
        elif 0 <= step < len(legal := self.states["legal"][0]) and legal[step]:
            child = type(self)(self.tree, self, step, step, ())
        else:
            raise ValueError(f"action {step} is illegal; the legal actions are {self.legal()}")
        if self.tree.room:
            self.tree.room -= 1
            self._children[step] = child
        return child

    def told(self, observer: int) -> Told:
        """Worked out when asked for, from the last ancestor that was asked."""
        if told := self._told.get(observer):
            return told
        node, untold = self, []
        while node.parent and observer not in node._told:
            if node.player != CHANCE:
                untold.append((node.states, node.parent.states["seat"].item(), node.action))
            node = node.parent
        tree, events = self.tree, self.tree.game.events
        log, size = np.empty((len(untold) + 1) * events.most_a_move, events.row_type), 0
        append = _appender(tree.game)
        for states, seat, action in reversed(untold):
            size = append(states, seat, action, observer, log, size)
        new, width, first_seat = log[:size].tobytes(), log.itemsize, max(observer, 0)
        lines = (tree.line(new[at : at + width], first_seat) for at in range(0, len(new), width))
        rows, text = node._told.get(observer, (b"", ""))
        told = self._told[observer] = Told(rows + new, text + "".join(lines))
        # A long game would otherwise hold every start of its story.
        if not node._children and node is not self:
            node._told.pop(observer, None)
        return told

    def rows(self, observer: int) -> Array:
        rows = np.frombuffer(self.told(observer).rows, np.int16)
        return rows.reshape(-1, self.tree.game.events.width)

    def history(self, seat: int, length: int) -> Array:
        """[length, width]: the seat's latest events, behind empty rows."""
        rows = self.rows(seat).copy()
        self.tree.dealer.relabel(self.tree.game.events.records(rows))
        return np.concatenate([np.zeros((length, rows.shape[1]), np.int16), rows])[-length:]

    def observe(self, seat: int) -> tuple[Array, Array]:
        """One row of observation and of mask."""
        game = self.tree.game
        seen = np.zeros((1, game.observation_size), np.float32)
        mask = np.zeros((1, game.actions), np.int8)
        if self.is_dealt:
            game.loops.observe(self.states, _ROW, np.array([seat]), game.records(seen), mask)
        return seen, mask


def restore(version: int, game: str, options: Any, parameters: Any, history: list[int]) -> Node:
    if version != _VERSION:
        raise ValueError(f"this state has format {version}; upgrade jugurk to read it")
    tree = Tree(DEALERS[game](game_named(game).rules_type(**options), **parameters))
    return functools.reduce(Node.child, history, tree.root())


def events_in(rows: Array, first_seat: int, rules: GameRules) -> list[Event]:
    """In rows whose seats are counted from `first_seat`."""
    events = game_of(rules).events
    named = (dict(zip(events.layout, row, strict=True)) for row in rows.tolist())
    return [
        events.kinds[row["kind"] - 1].read((first_seat + row["seat"]) % rules.players, row, rules)
        for row in named
    ]


@functools.cache
def _appender(game: Game) -> Callable[..., int]:
    append = recorder_for(game.events).append

    @kernel
    def add(states: Array, seat: int, action: int, observer: int, log: Array, size: int) -> int:
        return int(append(states[0], seat, action, observer, log, size))

    return add
