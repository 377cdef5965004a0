"""Every way that a small two-player Jug can go, in sequence form, and its equilibrium by CFR+.

An information state is all that a seat has seen: its events. A sequence is an information state
and one of its legal actions, or 0 before the seat's first move. Once each ending is filed under
both seats' last sequences, a best response or a step of CFR needs no further walk. A strategy is
an array with each sequence's probability at its information state, for both seats.

This makes the agent `equilibrium`, and the tests check the package's solver against it.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jugurk.agents.contract import Agent
from jugurk.agents.jug.equilibrium import fingerprint
from jugurk.common.arrays import Array, Record
from jugurk.common.bits import copy_record
from jugurk.common.compiler import inlined, kernel
from jugurk.envs import jug
from jugurk.envs.core.cards import CARDS
from jugurk.envs.core.events import NEW_GAME
from jugurk.envs.core.history import recorder_for
from jugurk.envs.core.state import is_over
from jugurk.envs.core.tables import Tables
from jugurk.envs.jug.rules import ACTIONS, DRAW, SAY, apply, unnoticed_chance
from jugurk.evaluation import BestResponse

MAX_HISTORIES = 50_000_000
MAX_INFORMATION_STATES = 2_000_000
_MAX_DEPTH = 64
_MAX_EVENTS = 3 * _MAX_DEPTH
_CHUNK = 8192
_SLOTS = 1 << 22
# A branch is `action * _OUTCOMES + outcome`: which card is drawn, or whether a tell shows.
_OUTCOMES = 64
_append = recorder_for(jug.GAME.events).append

INFORMATION_STATE = np.dtype(
    [
        ("key", np.uint64),
        ("seat", np.int32),
        ("parent", np.int32),  # the seat's sequence before this decision
        ("first", np.int32),  # its sequences are first, first + 1, ..., by legal action
        ("actions", np.int32),
    ]
)
ROUTE = np.dtype([("deal", np.int32), ("depth", np.int32), ("path", np.int16, _MAX_DEPTH)])
ENDING = np.dtype([("sequences", np.int32, 2), ("payoff", np.float64)])


class Tree(NamedTuple):
    rules: jug.Rules
    deals: Array
    states: Array
    """The information states. Each comes after its parent's."""
    routes: Array
    """For each of them, one history that leads there."""
    endings: Array
    """Seat 0's reward times its chance, for every ending but a draw."""
    sequences: int
    histories: int

    def decisions(self, history: int) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Information states in chunks, with their observations, masks and latest events."""
        for first in range(0, len(self.states), _CHUNK):
            chunk = self.states[first : first + _CHUNK]
            tables = Tables(self.rules, len(chunk), seed=0)
            events = np.zeros((len(chunk), history, jug.GAME.events.width), np.int16)
            routes, rows = self.routes[first : first + _CHUNK], jug.GAME.events.records(events)
            _replay(routes, self.deals, _Walk.blank(), tables.states, rows)
            yield chunk, *tables.observe(tables.all_rows), events


class _Walk(NamedTuple):
    """The history in hand: each array has a row for each depth, but for the seats' events."""

    states: Array
    path: Array
    chances: Array
    keys: Array
    sequences: Array
    sizes: Array
    events: Array
    columns: Array
    """The same memory as `events`, as plain numbers."""

    @classmethod
    def blank(cls) -> "_Walk":
        depths = _MAX_DEPTH + 1
        columns = np.zeros((2, _MAX_EVENTS, jug.GAME.events.width), np.int16)
        return cls(
            np.zeros(depths, jug.GAME.state_type),
            np.zeros(depths, np.int16),
            np.ones(depths),
            np.zeros((depths, 2), np.uint64),
            np.zeros((depths, 2), np.int64),
            np.zeros((depths, 2), np.int64),
            jug.GAME.events.records(columns),
            columns,
        )


@functools.lru_cache(maxsize=1)
def tree_of(rules: jug.Rules) -> Tree:
    deals, slots = _deals(rules), np.zeros(_SLOTS, np.int32)
    # Untouched pages cost no memory.
    states = np.zeros(MAX_INFORMATION_STATES, INFORMATION_STATE)
    routes, endings = np.zeros(len(states), ROUTE), np.zeros(MAX_HISTORIES, ENDING)
    histories, known, ended = _grow(deals, _Walk.blank(), slots, states, routes, endings)
    if not histories:
        raise ValueError(f"{rules} has too many histories or information states to list")
    sequences = int(states["first"][known - 1] + states["actions"][known - 1])
    return Tree(rules, deals, states[:known], routes[:known], endings[:ended], sequences, histories)


def _deals(rules: jug.Rules) -> Array:
    """A dealt state for each pair of hands and face-up card. The stock's order is left to draws."""
    deck = [card for card in range(CARDS) if rules.deck() >> card & 1]
    tops = [
        [*itertools.chain(*zip(first, second, strict=True)), face_up]
        for first in itertools.combinations(deck, rules.cards)
        for second in itertools.combinations(sorted({*deck} - {*first}), rules.cards)
        for face_up in sorted({*deck} - {*first, *second})
    ]
    tables = Tables(rules, len(tops), seed=0)
    tables.states["deck"] = [top + sorted({*range(CARDS)} - {*top}) for top in tops]
    tables.states["stacked"] = len(tops[0])
    tables.start(tables.all_rows)
    return tables.states


@kernel
def _grow(
    deals: Array, walk: _Walk, slots: Array, states: Array, routes: Array, endings: Array
) -> tuple[int, int, int]:
    """Returns the numbers of histories (0 if too many), information states and endings."""
    histories = known = ended = 0
    for deal in range(len(deals)):
        _begin(walk, deals[deal])
        depth, histories = 0, histories + 1
        while depth >= 0:
            state = walk.states[depth]
            if not _next_branch(walk, depth):
                depth -= 1
                continue
            if known == len(states) or depth == _MAX_DEPTH or histories >= len(endings):
                return 0, 0, 0
            slot = _slot_of(walk.keys[depth, state.seat], slots, states)
            if not slots[slot]:
                _file(walk, depth, deal, states, routes[known], known)
                known = slots[slot] = known + 1
            sequence = states[slots[slot] - 1].first
            for action in range(walk.path[depth] // _OUTCOMES):
                sequence += state.legal[action]
            _descend(walk, depth)
            walk.sequences[depth + 1, state.seat] = sequence
            histories, after = histories + 1, walk.states[depth + 1]
            if not is_over(after):
                depth += 1
            elif after.rewards[0]:
                for seat in range(2):
                    endings[ended].sequences[seat] = walk.sequences[depth + 1, seat]
                endings[ended].payoff = after.rewards[0] * walk.chances[depth + 1] / len(deals)
                ended += 1
    return histories, known, ended


@kernel
def _replay(routes: Array, deals: Array, walk: _Walk, out: Array, events: Array) -> None:
    for row in range(len(routes)):
        route = routes[row]
        _begin(walk, deals[route.deal])
        for depth in range(route.depth):
            walk.path[depth] = route.path[depth]
            _descend(walk, depth)
        copy_record(out[row], walk.states[route.depth])
        seat = out[row].seat
        size = walk.sizes[route.depth, seat]
        for back in range(1, min(size, events.shape[1]) + 1):
            copy_record(events[row, -back], walk.events[seat, size - back])


@kernel
def _begin(walk: _Walk, deal: Record) -> None:
    copy_record(walk.states[0], deal)
    walk.path[0] = -1
    for seat in range(2):
        walk.keys[0, seat] = walk.sizes[0, seat] = 0
    _tell_seats(walk, 0, 0, NEW_GAME)


@kernel
def _next_branch(walk: _Walk, depth: int) -> bool:
    state = walk.states[depth]
    action, outcome = divmod(walk.path[depth] + 1, _OUTCOMES)
    if outcome and outcome == _outcomes(state, action):
        action, outcome = action + 1, 0
    while action < ACTIONS and not state.legal[action]:
        action += 1
    walk.path[depth] = action * _OUTCOMES + outcome
    return bool(action < ACTIONS)


@inlined
def _outcomes(state: Record, action: int) -> int:
    if action == DRAW:
        return int(CARDS - state.dealt)
    may_show = SAY <= action < DRAW and state.picked != state.first_pick
    return 2 if may_show and 0 < state.tell < 1 else 1


@kernel
def _descend(walk: _Walk, depth: int) -> None:
    """Follow the path one step, by the rules themselves, with chance's part forced."""
    before, state = walk.states[depth], walk.states[depth + 1]
    action, outcome = divmod(walk.path[depth], _OUTCOMES)
    outcomes = _outcomes(before, action)
    copy_record(state, before)
    chance = 1 / outcomes
    if action == DRAW:
        top, drawn = state.dealt, state.dealt + outcome
        state.deck[top], state.deck[drawn] = state.deck[drawn], state.deck[top]
    apply(state, action)
    if action != DRAW and outcomes == 2:
        state.shows_tell = outcome
        chance = 1 - unnoticed_chance(state) if outcome else unnoticed_chance(state)
    walk.path[depth + 1], walk.chances[depth + 1] = -1, walk.chances[depth] * chance
    for seat in range(2):
        walk.keys[depth + 1, seat] = walk.keys[depth, seat]
        walk.sizes[depth + 1, seat] = walk.sizes[depth, seat]
        walk.sequences[depth + 1, seat] = walk.sequences[depth, seat]
    if not is_over(state):
        _tell_seats(walk, depth + 1, before.seat, action)


@kernel
def _tell_seats(walk: _Walk, depth: int, mover: int, action: int) -> None:
    for seat in range(2):
        events, size = walk.events[seat], walk.sizes[depth, seat]
        walk.sizes[depth, seat] = _append(walk.states[depth], mover, action, seat, events, size)
        walk.keys[depth, seat] = fingerprint(
            walk.keys[depth, seat], walk.columns[seat, size : walk.sizes[depth, seat]]
        )


@inlined
def _slot_of(key: np.uint64, slots: Array, states: Array) -> int:
    """Where this information state is in the hash table, or would be."""
    slot = np.int64(key % np.uint64(_SLOTS))
    while slots[slot] and states[slots[slot] - 1].key != key:
        slot = (slot + 1) % _SLOTS
    return int(slot)


@kernel
def _file(walk: _Walk, depth: int, deal: int, states: Array, route: Record, known: int) -> None:
    state, new = walk.states[depth], states[known]
    new.key, new.seat = walk.keys[depth, state.seat], state.seat
    new.parent, route.deal, route.depth = walk.sequences[depth, state.seat], deal, depth
    new.first = states[known - 1].first + states[known - 1].actions if known else 1
    for action in range(ACTIONS):
        new.actions += state.legal[action]
    for step in range(depth):
        route.path[step] = walk.path[step]


def strategy_of(agent: Agent, tree: Tree) -> Array:
    parts = [np.ones(1)]
    for _, observations, masks, events in tree.decisions(agent.history):
        answer = agent.probabilities(observations, masks, events if agent.history else None)
        parts.append((answer / answer.sum(axis=1, keepdims=True, dtype=np.float64))[masks != 0])
    return np.concatenate(parts)


def best_response(tree: Tree, strategy: Array) -> BestResponse:
    reach = reach_of(tree, strategy)
    first, second = (
        _best_value(tree.states, seat, _payoffs(tree, seat, reach)) for seat in range(2)
    )
    return BestResponse((first + second) / 2, (first, second))


def cfr_plus(tree: Tree, iterations: int) -> Array:
    """The average strategy, in which iteration t weighs t squared."""
    regrets, total, strategy = np.zeros((3, tree.sequences))
    for iteration in range(1, iterations + 1):
        for seat in range(2):
            _normalise(tree.states, regrets, strategy)
            reach = reach_of(tree, strategy)
            _add_regrets(tree.states, seat, strategy, _payoffs(tree, seat, reach), regrets)
        total += iteration**2 * reach
    _normalise(tree.states, total, strategy)
    return strategy


def reach_of(tree: Tree, strategy: Array) -> Array:
    """The chance that a seat plays all of a sequence, if the other seat and the cards allow."""
    reach = strategy.copy()
    _multiply_down(tree.states, reach)
    return reach


def _payoffs(tree: Tree, seat: int, reach: Array) -> Array:
    """What the seat gets from the games in which each sequence is its last."""
    payoffs = np.zeros(tree.sequences)
    _add_payoffs(tree.endings, seat, reach, payoffs)
    return -payoffs if seat else payoffs


@kernel
def _add_payoffs(endings: Array, seat: int, reach: Array, payoffs: Array) -> None:
    for ending in endings:
        payoffs[ending.sequences[seat]] += ending.payoff * reach[ending.sequences[1 - seat]]


@kernel
def _normalise(states: Array, weights: Array, out: Array) -> None:
    """In proportion to the weights, or even where they are all zero."""
    out[0] = 1
    for state in states:
        total = 0.0
        for sequence in range(state.first, state.first + state.actions):
            total += weights[sequence]
        for sequence in range(state.first, state.first + state.actions):
            out[sequence] = weights[sequence] / total if total else 1 / state.actions


@kernel
def _multiply_down(states: Array, reach: Array) -> None:
    for state in states:
        for sequence in range(state.first, state.first + state.actions):
            reach[sequence] *= reach[state.parent]


@kernel
def _best_value(states: Array, seat: int, values: Array) -> float:
    for state in states[::-1]:
        if state.seat == seat:
            best = values[state.first]
            for sequence in range(state.first, state.first + state.actions):
                best = max(best, values[sequence])
            values[state.parent] += best
    return float(values[0])


@kernel
def _add_regrets(states: Array, seat: int, strategy: Array, values: Array, regrets: Array) -> None:
    for state in states[::-1]:
        if state.seat == seat:
            expected = 0.0
            for sequence in range(state.first, state.first + state.actions):
                expected += strategy[sequence] * values[sequence]
            for sequence in range(state.first, state.first + state.actions):
                regrets[sequence] = max(regrets[sequence] + values[sequence] - expected, 0.0)
            values[state.parent] += expected
