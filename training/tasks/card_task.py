"""A registered card game as the trainer's task."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import agents
from ...agents import Policy, make, names
from ...agents.neural.encoding import Encoding
from ...agents.neural.summary import SUMMARIES
from ...agents.origins import origin_of
from ...agents.seating import NOBODY, Seating, longest_history
from ...common.arrays import Array, signed
from ...common.compiler import kernel
from ...envs.core.events import NEW_GAME, NO_EVENTS
from ...envs.core.game import Game, GameRules, game_of
from ...envs.core.history import checked_length
from ...envs.core.state import seat_at
from ...envs.core.tables import Opening, Tables
from ...evaluation import play_match
from ..config.settings import MAX_SERIES, Settings
from ..rollout.decisions import Decisions, mark_available
from .hooks import HOOKS, Hooks
from .shaping import Shaping, Steps
from .task import Outcome, Reader

BASELINES = ("random", "heuristic")


class CardTask:
    """One game under one or more sets of rules. Evaluation uses the first."""

    def __init__(
        self,
        all_rules: Sequence[GameRules],
        settings: Settings,
        history: int,
        opponents: Sequence[tuple[Any, GameRules]],
        shapings: Sequence[Any],
    ) -> None:
        """`history` is the learners' longest, and `shapings` has each one's or `None`."""
        self.all_rules, self.settings = all_rules, settings
        self.game = game = game_of(all_rules[0])
        self.name, self.hooks = game.name, HOOKS[game.name]
        self.rules = [rules.stored() for rules in all_rules]
        self.players = max(rules.players for rules in all_rules)
        self.observation_size, self.actions = game.observation_size, game.actions
        self.privileged, self.first_logits = self.hooks.privileged, self.hooks.first_logits
        self.event_width = 0 if game.events is NO_EVENTS else game.events.width
        self.opponents = [make(spec, rules, settings.seed) for spec, rules in opponents]
        for agent in self.opponents if len(set(all_rules)) > 1 else ():
            agent.require_policy("training under several sets of rules", history=True)
        self.opponent_checksums = {
            agent.name: origin.checksum for agent in self.opponents if (origin := origin_of(agent))
        }
        self.history = checked_length(all_rules[0], max(history, longest_history(self.opponents)))
        self.shapings = {
            index: Shaping(given, self.hooks.deeds, game.name)
            for index, given in enumerate(shapings)
            if given is not None
        }
        self.shows_steps = any(each.function for each in self.shapings.values())
        self.runs_users_code = self.shows_steps or any(map(_is_users, self.opponents))
        events = (4 * self.players + 1) * self.history * game.events.row_type.itemsize
        seen = 4 * (2 * game.observation_size + 3 * game.actions)
        is_observed = bool(opponents) or self.shows_steps
        self.table_bytes = game.state_type.itemsize + events + seen * is_observed

    def tables(self, numbers: Array, seed: int) -> "CardTables":
        return CardTables(self, numbers, seed)

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        rules = self.all_rules[0]
        match = functools.partial(
            play_match, policy, rules=rules, games=games, seed=seed, series=self.settings.series
        )
        curves = {
            f"versus/{baseline}": match(baseline, progress=False).mean_return
            for baseline in BASELINES
            if baseline in names(rules)
        }
        behaviour = match(policy, progress=False).behaviour
        return curves | {
            f"behaviour/{name}": rate for name, rate in behaviour.items() if rate is not None
        }


def _is_users(agent: agents.Agent) -> bool:
    is_ours = type(agent.policy).__module__.startswith(agents.__name__)
    return agent.is_player or not is_ours or bool(getattr(agent.policy, "network", None))


class CardTables:
    """The last `hoards` share of a run's tables begin each game from a start state."""

    def __init__(self, task: CardTask, numbers: Array, seed: int) -> None:
        self._task, settings = task, task.settings
        self._loops = _compile_loops(task.hooks)
        largest, every = max(task.all_rules, key=lambda each: each.players), settings.tables
        self._tables = tables = Tables(largest, len(numbers), history=task.history)
        self._states, self._rows = tables.states, tables.all_rows
        self._states["key"] = Tables(largest, every, seed).states["key"][numbers]
        for index, rules in enumerate(task.all_rules):
            for name, value in rules.state_fields().items():
                self._states[name][numbers % len(task.all_rules) == index] = value
        self._has_start_state = numbers >= every - int(every * settings.hoards)
        own_copies = [make(agent, agent.rules) for agent in task.opponents]
        # `deal` says when a series ends.
        self._seating = Seating(tables, own_copies, seed, MAX_SERIES)
        self._series = self._seating.series_history() if settings.series > 1 else None
        self._seen = np.zeros(1, task.game.observation_type)
        self.seats = np.zeros(len(numbers), np.int64)

    def reseed(self, generator: np.random.Generator) -> None:
        for agent in self._seating.agents:
            agent.reseed(int(generator.integers(2**63)))

    def deal(self, tables: Array, agents: Array, games_before: Array) -> None:
        self._seating.owners[tables] = agents
        self._seating.end_series(tables[games_before == 0])
        # Seats stay as they are in a series, so the deal passes to the left.
        dealers = (games_before - 1) % self._states["players"][tables]
        for dealer in np.flatnonzero(np.bincount(dealers)).tolist():
            self._tables.start(tables[dealers == dealer], Opening(dealer=dealer))
        if len(changed := tables[self._has_start_state[tables]]):
            self._loops.set_start_states(self._states, changed)
            self._tables.record(changed, 0, NEW_GAME)
        self._seating.dealt(tables)
        self.seats[:] = self._states["seat"]

    def describe(self, tables: Array, reader: Reader, out: Decisions, choices: Array) -> Array:
        task, widths, deciding = self._task, reader.widths, np.empty_like(tables)
        encoded = out.inputs[:, : widths.encoded].view(reader.encoding.feature_type)[:, 0]
        columns = encoded, out.inputs, widths.public, out.available, choices, deciding
        describe = _compile_describe(task.game, task.hooks, reader.encoding)
        rows = describe(self._states, tables, self._seen, *columns)
        deciding = deciding[:rows]
        if length := reader.settings.history:
            histories = (self._series or self._tables).histories(deciding)[:, -length:]
            if widths.summary and (summary := SUMMARIES[task.name]):
                events = task.game.events.records(histories)
                out.inputs[:rows, widths.encoded : widths.public] = summary.of(events)
            if widths.history:
                out.history[:rows] = histories
        if widths.keeps_hands and "hands" in (self._states.dtype.names or ()):
            _copy_hands(self._states, deciding, out.hands)
        return deciding

    def step(self, actions: Array) -> Outcome:
        task, rows, states, seating = self._task, self._rows, self._states, self._seating
        if seating.agents:
            theirs = np.flatnonzero(seating.owners[rows, self.seats] != NOBODY)
            actions[theirs] = seating.actions(theirs) if len(theirs) else 0
        deeds = np.zeros(len(rows), np.int64)
        if task.shapings:
            self._loops.name_deeds(states, actions, deeds)
        seen: Any = self._tables.observe(rows) if task.shows_steps else (None, None)
        self._tables.play_legal(rows, actions)
        seating.moved(rows, self.seats, actions)
        rewards = np.empty((len(rows), task.players), np.float32)
        ended, truncated = np.empty((2, len(rows)), bool)
        _read_outcomes(states, rewards, ended, truncated)
        bonuses = {}
        for index, shaping in task.shapings.items():
            names = enumerate(task.hooks.deeds) if shaping.function else ()
            did = {name: deeds >> bit & 1 == 1 for bit, name in names}
            moves = self.seats.copy(), actions.copy(), rewards.copy()
            steps = Steps(seen[0], seen[1], *moves, ended & ~truncated, truncated.copy(), did)
            bonuses[index] = shaping.bonuses(steps, deeds)
        return Outcome(rewards, ended, truncated, bonuses)

    def arrays(self) -> dict[str, Array]:
        # By field name, so that a stored run does not depend on the record's layout.
        arrays = {name: self._states[name] for name in self._states.dtype.names or ()}
        if history := self._tables.history:
            arrays |= {"events.log": history.log.view(np.int16), "events.sizes": history.sizes}
        return arrays | ({"events.earlier": self._series.earlier} if self._series else {})

    def restore(self, arrays: dict[str, Array], agents: Array) -> Array:
        for name, own in self.arrays().items():
            # A field that is newer than the run keeps what a new game gave it.
            own[:] = arrays.get(name, own)
        self._seating.go_on_with(agents)
        # A player's memory is not saved, so it meets new games.
        is_player = np.array([agent.is_player for agent in self._seating.agents] + [False])
        return np.flatnonzero(is_player[agents].any(axis=1))


@functools.cache
def _compile_describe(game: Game, hooks: Hooks, encoding: Encoding) -> Callable[..., int]:
    observe, encode, write_privileged = game.observe, encoding.encode_row, hooks.write_privileged

    @kernel
    def describe(
        states: Array,
        tables: Array,
        seen: Array,
        encoded: Array,
        inputs: Array,
        first_privileged: int,
        available: Array,
        choices: Array,
        deciding: Array,
    ) -> int:
        """Every observation passes through the one record of `seen`, which stays in the cache."""
        row = 0
        for table in tables:
            state = states[table]
            observe(state, signed(state.seat), seen[0])
            encode(seen[0], state.legal, encoded[row], choices[table])
            if mark_available(choices[table], available[row]):
                write_privileged(state, inputs[row, first_privileged:])
                deciding[row] = table
                row += 1
        return row

    return describe


class _Loops(NamedTuple):
    set_start_states: Callable[[Array, Array], None]
    name_deeds: Callable[[Array, Array, Array], None]


@functools.cache
def _compile_loops(hooks: Hooks) -> _Loops:
    start_state, deeds_of = hooks.start_state, hooks.deeds_of

    @kernel
    def set_start_states(states: Array, rows: Array) -> None:
        for row in rows:
            start_state(states[row])  # type: ignore[misc]

    @kernel
    def name_deeds(states: Array, actions: Array, deeds: Array) -> None:
        for row in range(len(states)):
            deeds[row] = deeds_of(states[row], actions[row])

    return _Loops(set_start_states, name_deeds)


@kernel
def _read_outcomes(states: Array, rewards: Array, ended: Array, truncated: Array) -> None:
    for row, state in enumerate(states):
        for seat in range(rewards.shape[1]):
            rewards[row, seat] = state.rewards[seat]
        ended[row], truncated[row] = state.terminated | state.truncated, state.truncated


@kernel
def _copy_hands(states: Array, tables: Array, out: Array) -> None:
    for row, table in enumerate(tables):
        state = states[table]
        for offset in range(out.shape[1]):
            is_seated = offset < state.players
            out[row, offset] = state.hands[seat_at(state, state.seat, offset)] if is_seated else 0
