"""A registered card game as the trainer's task."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

from ...agents import Policy, names
from ...common.arrays import Array
from ...common.compiler import kernel
from ...envs.batch import Batch, Step
from ...envs.core.game import GameRules, game_of
from ...evaluation import play_match
from .aids import AIDS, Aids

BASELINES = ("random", "heuristic")


class CardTask:
    """One game under one or more sets of rules. Evaluation uses the first."""

    def __init__(self, all_rules: Sequence[GameRules]) -> None:
        self._all_rules = all_rules
        game = game_of(all_rules[0])
        self.name = game.name
        self.rules = [dataclasses.asdict(rules) for rules in all_rules]
        self.players = max(rules.players for rules in all_rules)
        self.observation_size = game.observation_size
        self.actions = game.actions
        self.privileged = AIDS[game.name].privileged
        self.first_logits = AIDS[game.name].first_logits

    def arena(self, tables: int, seed: int, threads: int, hoards: float = 0) -> "CardArena":
        return CardArena(self._all_rules, tables, seed, threads, hoards)

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        rules = self._all_rules[0]
        curves = {
            f"versus/{baseline}": play_match(policy, baseline, rules, games, seed).mean_return
            for baseline in BASELINES
            if baseline in names(rules)
        }
        behaviour = play_match(policy, policy, rules, games, seed).behaviour
        return curves | {
            f"behaviour/{name}": rate for name, rate in behaviour.items() if rate is not None
        }


class CardArena(Batch):
    """A batch whose tables take the given sets of rules in turn.

    The last `hoards` share of the tables begin each game from one of the game's start states.
    """

    def __init__(
        self, all_rules: Sequence[GameRules], tables: int, seed: int, threads: int, hoards: float
    ) -> None:
        super().__init__(max(all_rules, key=lambda rules: rules.players), tables, seed, threads)
        self._states = self._tables.states
        for first, rules in enumerate(all_rules):
            for name, value in rules.state_fields().items():
                self._states[name][first :: len(all_rules)] = value
        self._write_privileged, self._set_start_states = _loops(AIDS[self.rules.game])
        self._hoarding = self._tables.all_rows[tables - int(tables * hoards) :]

    def reset(self, seed: int | None = None) -> Step:
        return self._with_hoards(super().reset(seed), self._hoarding)

    def step(self, actions: Array) -> Step:
        step, rows = super().step(actions), self._hoarding
        return self._with_hoards(step, rows[step.terminated[rows] | step.truncated[rows]])

    def write_privileged(self, tables: Array, out: Array, first_column: int) -> None:
        self._write_privileged(self._states, tables, out, first_column)

    def arrays(self) -> dict[str, Array]:
        # By field name, so that a stored run does not depend on the record's layout.
        return {name: self._states[name].copy() for name in self._states.dtype.names or ()}

    def restore(self, arrays: dict[str, Array]) -> Step:
        for name, values in arrays.items():
            self._states[name] = values
        return self._observe_afresh()

    def _with_hoards(self, step: Step, rows: Array) -> Step:
        if len(rows):
            self._set_start_states(self._states, rows)
            step.observation[rows], step.action_mask[rows] = self._tables.observe(rows)
        return step


@functools.cache
def _loops(aids: Aids) -> tuple[Callable[..., None], Callable[..., None]]:
    write_privileged, start_state = aids.write_privileged, aids.start_state

    @kernel
    def write_rows(states: Array, tables: Array, out: Array, first_column: int) -> None:
        for row in range(len(tables)):
            write_privileged(states[tables[row]], out[row, first_column:])

    @kernel
    def set_start_states(states: Array, rows: Array) -> None:
        for row in rows:
            start_state(states[row])

    return write_rows, set_start_states
