"""OpenSpiel's small poker games as the trainer's task, judged by its exact exploitability."""

import importlib
from typing import Any

import numpy as np

from ...agents.contract import Policy
from ...common.arrays import Array
from ...envs.batch import Step

POKER_GAMES = ("kuhn_poker", "leduc_poker")
_CHANCE, _TERMINAL = -1, -4  # OpenSpiel's numbers for these in place of a player


class PokerTask:
    """The whole game tree, unrolled once into arrays with a row for each node."""

    def __init__(self, name: str) -> None:
        try:
            self._game = game = importlib.import_module("pyspiel").load_game(name)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"{name} needs OpenSpiel; install jugurk with the extra 'openspiel'"
            ) from error
        self.name = name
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
        self.masks = (self.children[:, : self.actions] > 0).astype(np.int8)
        self.seats = np.array([state.current_player() for state in states])
        self.returns = np.array([state.returns() for state in states], np.float32)
        # [0]: what the seat to act knows; [1]: what the other seat knows.
        self.knowledge = np.zeros((2, len(states), self.observation_size), np.float32)
        for node in np.flatnonzero(self.seats >= 0):
            for side, seat in enumerate((self.seats[node], 1 - self.seats[node])):
                self.knowledge[side, node] = states[node].information_state_tensor(seat)

    def arena(self, tables: int, seed: int, threads: int, hoards: float = 0) -> "PokerArena":
        return PokerArena(self, tables, seed)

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


class PokerArena:
    def __init__(self, tree: PokerTask, tables: int, seed: int) -> None:
        self._tree = tree
        self._seed = seed
        self._thresholds = tree.chances.cumsum(axis=1)
        self._nodes = np.zeros(tables, np.int64)
        self._moves = 0

    def reset(self) -> Step:
        self._nodes[:] = 0
        return self._settle()

    def step(self, actions: Array) -> Step:
        self._nodes = self._tree.children[self._nodes, actions]
        self._moves += 1
        return self._settle()

    def write_privileged(self, tables: Array, out: Array, first_column: int) -> None:
        out[:, first_column:] = self._tree.knowledge[1].take(self._nodes[tables], axis=0)

    def arrays(self) -> dict[str, Array]:
        return {"nodes": self._nodes.copy(), "moves": np.array([self._moves])}

    def restore(self, arrays: dict[str, Array]) -> Step:
        self._nodes, self._moves = arrays["nodes"].copy(), int(arrays["moves"][0])
        return self._settle()

    def _settle(self) -> Step:
        """Pay out and restart finished games, and deal until every table awaits a player."""
        tree, nodes = self._tree, self._nodes
        generator = np.random.default_rng([self._seed, self._moves])
        rewards = tree.returns.take(nodes, axis=0)
        ended = tree.seats[nodes] == _TERMINAL
        nodes[ended] = 0
        while len(dealing := np.flatnonzero(tree.seats[nodes] == _CHANCE)):
            thresholds = self._thresholds.take(nodes[dealing], axis=0)
            draws = generator.random((len(dealing), 1)) * thresholds[:, -1:]
            nodes[dealing] = tree.children[nodes[dealing], (thresholds > draws).argmax(axis=1)]
        seen, masks = tree.knowledge[0].take(nodes, axis=0), tree.masks.take(nodes, axis=0)
        return Step(seen, masks, tree.seats[nodes], rewards, ended, np.zeros_like(ended))
