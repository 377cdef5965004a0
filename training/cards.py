"""Jug and Agurk as the trainer's task."""

import dataclasses
from collections.abc import Sequence

from ..agents import Policy, names
from ..common.arrays import Array
from ..envs.batch import Batch, Step
from ..envs.core.game import GameRules, game_of
from ..evaluation import play_match
from .hoards import deal_hoards
from .secrets import SECRETS

BASELINES = ("random", "heuristic")
# For draw, accept and the two calls. With even choices Jug lasts hundreds of moves and mostly
# ends in a draw, which teaches nothing; a policy that starts out trusting finishes its games.
_FIRST_LOGITS = {"jug": (-2.0, 2.5, 0.0, 0.0)}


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
        self.secrets = SECRETS[game.name].size if game.name in SECRETS else 0
        self.first_logits: tuple[float, ...] = _FIRST_LOGITS.get(game.name, ())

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

    In Jug, the last `hoards` share of the tables begin each game with cards already drawn.
    """

    def __init__(
        self, all_rules: Sequence[GameRules], tables: int, seed: int, threads: int, hoards: float
    ) -> None:
        super().__init__(max(all_rules, key=lambda rules: rules.players), tables, seed, threads)
        self._states = self._tables.states
        for first, rules in enumerate(all_rules):
            for name, value in rules.state_fields().items():
                self._states[name][first :: len(all_rules)] = value
        self._hoarding = self._tables.all_rows[tables - int(tables * hoards) :]

    def reset(self, seed: int | None = None) -> Step:
        return self._with_hoards(super().reset(seed), self._hoarding)

    def step(self, actions: Array) -> Step:
        step, rows = super().step(actions), self._hoarding
        return self._with_hoards(step, rows[step.terminated[rows] | step.truncated[rows]])

    def write_secrets(self, tables: Array, out: Array, first_column: int) -> None:
        SECRETS[self.rules.game].write(self._states, tables, out, first_column)

    def arrays(self) -> dict[str, Array]:
        # By field name, so that a stored run does not depend on the record's layout.
        return {name: self._states[name].copy() for name in self._states.dtype.names or ()}

    def restore(self, arrays: dict[str, Array]) -> Step:
        for name, values in arrays.items():
            self._states[name] = values
        return self._observe_afresh()

    def _with_hoards(self, step: Step, rows: Array) -> Step:
        if len(rows):
            deal_hoards(self._states, rows)
            step.observation[rows], step.action_mask[rows] = self._tables.observe(rows)
        return step
