"""A registered card game as the trainer's task."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents import Policy, make, names
from ...agents.neural.encoding import Encoding
from ...agents.neural.summary import SUMMARIES
from ...agents.seating import NOBODY, Seating, longest_history
from ...common.arrays import Array, signed
from ...common.compiler import kernel
from ...envs.core.events import NEW_GAME, NO_EVENTS
from ...envs.core.game import Game, GameRules, game_of
from ...envs.core.history import checked_length
from ...envs.core.state import seat_at
from ...envs.core.tables import Tables
from ...evaluation import play_match
from ..buffer import Decisions, Widths, mark_available
from ..settings import Settings
from .aids import AIDS, Aids
from .fixed_opponents import Opponents
from .shaping import Steps, pay_by_deeds, pay_by_function
from .task import Outcome

BASELINES = ("random", "heuristic")


class CardTask:
    """One game under one or more sets of rules. Evaluation uses the first."""

    def __init__(
        self,
        all_rules: Sequence[GameRules],
        settings: Settings,
        opponents: Sequence[Any] = (),
        shaping: Any = None,
    ) -> None:
        self.all_rules, self.settings, self.shaping = all_rules, settings, shaping
        self.game = game = game_of(all_rules[0])
        self.name, self.aids = game.name, AIDS[game.name]
        self.rules = [rules.stored() for rules in all_rules]
        self.players = max(rules.players for rules in all_rules)
        self.observation_size, self.actions = game.observation_size, game.actions
        self.privileged, self.first_logits = self.aids.privileged, self.aids.first_logits
        self.event_width = 0 if game.events is NO_EVENTS else game.events.width
        self.opponents = Opponents(opponents, all_rules, settings)
        longest = max(settings.history, longest_history(self.opponents.agents))
        self.history = checked_length(all_rules[0], longest)
        prices = settings.shaping if isinstance(settings.shaping, dict) else None
        self.pay = pay_by_deeds(prices, self.aids.deeds, game.name) if prices else None
        self.runs_users_code = self.opponents.run_users_code or shaping is not None
        events = (2 * self.players + 1) * self.history * game.events.row_type.itemsize
        seen = 4 * (2 * game.observation_size + 3 * game.actions) * bool(opponents or shaping)
        self.table_bytes = game.state_type.itemsize + events + seen

    def games(self, numbers: Array, seed: int, encoding: Encoding, widths: Widths) -> "CardGames":
        return CardGames(self, numbers, seed, encoding, widths)

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        rules = self.all_rules[0]
        curves = {
            f"versus/{baseline}": play_match(policy, baseline, rules, games, seed).mean_return
            for baseline in BASELINES
            if baseline in names(rules)
        }
        behaviour = play_match(policy, policy, rules, games, seed).behaviour
        return curves | {
            f"behaviour/{name}": rate for name, rate in behaviour.items() if rate is not None
        }


class CardGames:
    """The last `hoards` share of a run's tables begin each game from a start state."""

    def __init__(
        self, task: CardTask, numbers: Array, seed: int, encoding: Encoding, widths: Widths
    ) -> None:
        self._task, self._encoding, self._widths = task, encoding, widths
        self._loops = _compile_loops(task.game, task.aids, encoding)
        largest, every = max(task.all_rules, key=lambda each: each.players), task.settings.tables
        self._tables = tables = Tables(largest, len(numbers), history=task.history)
        self._states = tables.states
        self._states["key"] = Tables(largest, every, seed).states["key"][numbers]
        for index, rules in enumerate(task.all_rules):
            for name, value in rules.state_fields().items():
                self._states[name][numbers % len(task.all_rules) == index] = value
        self._has_start_state = numbers >= every - int(every * task.settings.hoards)
        own_copies = [make(agent, agent.rules) for agent in task.opponents.agents]
        self._seating = Seating(tables, own_copies, seed)
        self._seating.owners[:] = task.opponents.owners(task.players)[numbers]
        self._seen = np.zeros(1, task.game.observation_type)
        self.seats = np.zeros(len(numbers), np.int64)
        self._deal(tables.all_rows)

    def reseed(self, generator: np.random.Generator) -> None:
        for agent in self._seating.agents:
            agent.reseed(int(generator.integers(2**63)))

    def learners_tables(self) -> Array:
        return np.flatnonzero(self._owners() == NOBODY) if self._seating.agents else self._rows

    def describe(self, tables: Array, out: Decisions, choices: Array) -> Array:
        widths, deciding = self._widths, np.empty_like(tables)
        encoded = out.features[:, : widths.encoded].view(self._encoding.feature_type)[:, 0]
        rows = self._loops.describe(
            self._states, tables, self._seen, encoded, widths.public, out, choices, deciding
        )
        deciding = deciding[:rows]
        if length := self._task.settings.history:
            histories = self._tables.histories(deciding)[:, -length:]
            if widths.summary and (summary := SUMMARIES[self._task.name]):
                events = self._task.game.events.records(histories)
                out.features[:rows, widths.encoded : widths.public] = summary.of(events)
            if widths.history:
                out.history[:rows] = histories
        if widths.keeps_hands and "hands" in (self._states.dtype.names or ()):
            _copy_hands(self._states, deciding, out.hands)
        return deciding

    def step(self, actions: Array) -> Outcome:
        task, rows, states = self._task, self._rows, self._states
        if self._seating.agents and len(theirs := np.flatnonzero(self._owners() != NOBODY)):
            actions[theirs] = self._seating.actions(theirs)
        deeds = np.zeros(len(rows), np.int64)
        if task.shaping or task.pay is not None:
            self._loops.name_deeds(states, actions, deeds)
        seen = self._tables.observe(rows) if task.shaping else None
        self._tables.play_legal(rows, actions)
        self._seating.moved(rows, self.seats, actions)
        rewards = np.empty((len(rows), task.players), np.float32)
        outcome = Outcome(rewards, np.empty(len(rows), bool), np.empty(len(rows), bool))
        _read_outcomes(states, outcome)
        if seen:
            did = {name: deeds >> bit & 1 == 1 for bit, name in enumerate(task.aids.deeds)}
            endings = outcome.ended & ~outcome.truncated, outcome.truncated.copy()
            steps = Steps(*seen, self.seats.copy(), actions.copy(), rewards.copy(), *endings, did)
            pay = pay_by_function(task.shaping, steps)
            rewards[(rows, self.seats) if pay.ndim == 1 else ...] += pay
        elif task.pay is not None:
            rewards[rows, self.seats] += task.pay[deeds]
        self._deal(np.flatnonzero(outcome.ended))
        return outcome

    def arrays(self) -> dict[str, Array]:
        # By field name, so that a stored run does not depend on the record's layout.
        arrays = {name: self._states[name] for name in self._states.dtype.names or ()}
        if history := self._tables.history:
            arrays |= {"events.log": history.log.view(np.int16), "events.sizes": history.sizes}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> Array:
        for name, own in self.arrays().items():
            # A field that is newer than the run keeps what a new game gave it.
            own[:] = arrays.get(name, own)
        # A player's memory is not saved, so it meets new games.
        is_player = np.array([agent.is_player for agent in self._seating.agents] + [False])
        again = np.flatnonzero(is_player[self._seating.owners].any(axis=1))
        self._deal(again)
        return again

    @property
    def _rows(self) -> Array:
        return self._tables.all_rows

    def _owners(self) -> Array:
        return self._seating.owners[self._rows, self.seats]

    def _deal(self, rows: Array) -> None:
        self._tables.start(rows)
        if len(changed := rows[self._has_start_state[rows]]):
            self._loops.set_start_states(self._states, changed)
            self._tables.record(changed, 0, NEW_GAME)
        self._seating.dealt(rows)
        self.seats[:] = self._states["seat"]


class _Loops(NamedTuple):
    describe: Callable[..., int]
    set_start_states: Callable[[Array, Array], None]
    name_deeds: Callable[[Array, Array, Array], None]


@functools.cache
def _compile_loops(game: Game, aids: Aids, encoding: Encoding) -> _Loops:
    observe, encode, write_privileged = game.observe, encoding.encode_row, aids.write_privileged
    start_state, deeds_of = aids.start_state, aids.deeds_of

    @kernel
    def describe(
        states: Array,
        tables: Array,
        seen: Array,
        encoded: Array,
        first_privileged: int,
        out: Decisions,
        choices: Array,
        deciding: Array,
    ) -> int:
        """Every observation passes through the one record of `seen`, which stays in the cache."""
        row = 0
        for table in tables:
            state = states[table]
            observe(state, signed(state.seat), seen[0])
            encode(seen[0], state.legal, encoded[row], choices[table])
            if mark_available(choices[table], out.available[row]):
                write_privileged(state, out.features[row, first_privileged:])
                deciding[row] = table
                row += 1
        return row

    @kernel
    def set_start_states(states: Array, rows: Array) -> None:
        for row in rows:
            start_state(states[row])  # type: ignore[misc]

    @kernel
    def name_deeds(states: Array, actions: Array, deeds: Array) -> None:
        for row in range(len(states)):
            deeds[row] = deeds_of(states[row], actions[row])

    return _Loops(describe, set_start_states, name_deeds)


@kernel
def _read_outcomes(states: Array, out: Outcome) -> None:
    for row, state in enumerate(states):
        for seat in range(out.rewards.shape[1]):
            out.rewards[row, seat] = state.rewards[seat]
        out.ended[row], out.truncated[row] = state.terminated | state.truncated, state.truncated


@kernel
def _copy_hands(states: Array, tables: Array, out: Array) -> None:
    for row, table in enumerate(tables):
        state = states[table]
        for offset in range(out.shape[1]):
            is_seated = offset < state.players
            out[row, offset] = state.hands[seat_at(state, state.seat, offset)] if is_seated else 0
