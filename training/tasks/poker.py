"""OpenSpiel's small poker games as the trainer's task, judged by its exact exploitability."""

import importlib
from typing import Any

import numpy as np

from ...agents.contract import Policy
from ...agents.neural.encoding import NEVER
from ...common.arrays import Array
from ...common.extras import needs_extra
from ..rollout.decisions import Decisions
from .task import Outcome, Reader

POKER_GAMES = ("kuhn_poker", "leduc_poker")
_CHANCE, _TERMINAL = -1, -4  # OpenSpiel's numbers for these in place of a player


class PokerTask:
    """The whole game tree, unrolled once into arrays with a row for each node."""

    def __init__(self, name: str) -> None:
        with needs_extra("openspiel", name):
            self._game = game = importlib.import_module("pyspiel").load_game(name)
        self.event_width, self.table_bytes, self.runs_users_code = 0, 1024, False
        self.name = name
        self.opponent_checksums: dict[str, str] = {}
        self.first_logits: tuple[float, ...] = ()
        self.rules: list[dict[str, Any]] = [{}]
        self.players: int = game.num_players()
        self.observation_size = self.privileged = game.information_state_tensor_size()
        self.actions: int = game.num_distinct_actions()

        states = [game.new_initial_state()]
        links = []
        for parent, state in enumerate(states):
            odds = dict(state.chance_outcomes()) if state.is_chance_node() else {}
            for action in state.legal_actions():
                links.append((parent, action, len(states), odds.get(action, 0)))
                states.append(state.child(action))
        parents, actions, children, chances = map(list, zip(*links, strict=True))
        self.children = np.zeros((len(states), max(actions) + 1), np.int64)
        self.children[parents, actions] = children
        self.chances = np.zeros(self.children.shape)
        self.chances[parents, actions] = chances
        self.available = self.children[:, : self.actions] > 0
        self.choices = np.where(self.available, np.arange(self.actions), NEVER).astype(np.int16)
        self.seats = np.array([state.current_player() for state in states])
        self.returns = np.array([state.returns() for state in states], np.float32)
        # What the seat to act knows, and then, as privileged features, what the other does.
        knowledge = np.zeros((len(states), 2, self.observation_size), np.float32)
        for node in np.flatnonzero(self.seats >= 0):
            for side, seat in enumerate((self.seats[node], 1 - self.seats[node])):
                knowledge[node, side] = states[node].information_state_tensor(seat)
        self.features = knowledge.reshape(len(states), -1)

    def tables(self, numbers: Array, seed: int) -> "PokerTables":
        return PokerTables(self, numbers, seed)

    def evaluate(self, policy: Policy, games: int, seed: int) -> dict[str, float]:
        return {"exact/exploitability": self.exploitability(policy)}

    def exploitability(self, policy: Policy) -> float:
        policies = importlib.import_module("open_spiel.python.policy")
        judge = importlib.import_module("open_spiel.python.algorithms.exploitability")
        table = policies.TabularPolicy(self._game)
        seen = np.array([state.information_state_tensor() for state in table.states], np.float32)
        masks = table.legal_actions_mask.astype(np.int8)
        table.action_probability_array[:] = policy.probabilities(seen, masks)
        return float(judge.exploitability(self._game, table))


class PokerTables:
    def __init__(self, tree: PokerTask, numbers: Array, seed: int) -> None:
        self._tree, self._seed, self._first = tree, seed, int(numbers[0])
        self._thresholds = tree.chances.cumsum(axis=1)
        self._nodes = np.zeros(len(numbers), np.int64)
        self._moves = 0
        self._settle()

    def reseed(self, generator: np.random.Generator) -> None:
        pass

    def deal(self, tables: Array, agents: Array, games_before: Array) -> None:
        """`step` has done so already."""

    def describe(self, tables: Array, reader: Reader, out: Decisions, choices: Array) -> Array:
        """Every seat has a choice at every turn."""
        tree, nodes = self._tree, self._nodes[tables]
        out.inputs[:, : tree.features.shape[1]] = tree.features.take(nodes, axis=0)
        out.available[:] = tree.available.take(nodes, axis=0)
        choices[tables] = tree.choices.take(nodes, axis=0)
        return tables

    def step(self, actions: Array) -> Outcome:
        self._nodes = self._tree.children[self._nodes, actions]
        self._moves += 1
        return self._settle()

    def arrays(self) -> dict[str, Array]:
        return {"nodes": self._nodes, "moves": np.full(len(self._nodes), self._moves)}

    def restore(self, arrays: dict[str, Array], agents: Array) -> Array:
        self._nodes, self._moves = arrays["nodes"].copy(), int(arrays["moves"][0])
        self._settle()
        return np.arange(0)

    def _settle(self) -> Outcome:
        """Pay out and restart finished games, and deal until every table awaits a player."""
        tree, nodes = self._tree, self._nodes
        generator = np.random.default_rng([self._seed, self._moves, self._first])
        rewards = tree.returns.take(nodes, axis=0)
        ended = tree.seats[nodes] == _TERMINAL
        nodes[ended] = 0
        while len(dealing := np.flatnonzero(tree.seats[nodes] == _CHANCE)):
            thresholds = self._thresholds.take(nodes[dealing], axis=0)
            draws = generator.random((len(dealing), 1)) * thresholds[:, -1:]
            nodes[dealing] = tree.children[nodes[dealing], (thresholds > draws).argmax(axis=1)]
        self.seats: Array = tree.seats[nodes]
        return Outcome(rewards, ended, np.zeros_like(ended), {})
