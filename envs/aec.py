"""One table as a PettingZoo AEC environment."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..common.arrays import Array
from ..common.options import one_of, whole_number
from .core.game import GameRules, seat_name
from .core.tables import Opening, Tables
from .render import RENDER_FPS, render, render_modes

Illegal = Literal["raise", "forfeit"]
_SHORTCUTS = ("_state", "_legal", "_paid", "_observation", "_mask", "_observe", "_play")


class CardEnv(AECEnv[str, dict[str, Array], int | None]):  # type: ignore[misc]
    """A game of Jug or Agurk.

    `reveal` is what `render` shows: `"public"` facts, one seat's knowledge (such as
    `"player_0"`), or `"all"` cards.
    """

    def __init__(
        self,
        rules: GameRules,
        render_mode: str | None = None,
        illegal: Illegal = "raise",
        reveal: str = "public",
    ) -> None:
        self._tables = Tables(rules, 1)
        self._game = game = self._tables.game
        self.rules = rules
        self.action_names = game.action_names(rules)
        self.possible_agents = [seat_name(seat) for seat in range(rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.render_mode = one_of("render_mode", render_mode, (None, *render_modes(game)))
        self.illegal = one_of("illegal", illegal, ("raise", "forfeit"))
        self.reveal = self._checked_reveal(reveal)
        self.metadata = {
            "name": f"{game.name}_v{game.version}",
            "render_modes": list(render_modes(game)),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.observation_spaces = {agent: self._observation_space() for agent in self._seats}
        self.action_spaces = {agent: spaces.Discrete(game.actions) for agent in self._seats}
        self.state_space = spaces.Box(0, 1, (self._tables.state_size,), np.float32)
        self._dealt = False
        self._action, self._observer = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self._make_shortcuts()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a game. `options` may give the `deck`'s top cards and the first `dealer`."""
        opening = Opening.from_options(options, self.rules)
        if seed is not None:
            self._tables.reseed(seed)
        self._tables.start(self._tables.all_rows, opening)
        self._dealt = True
        self._rewarded = False
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[self._state["seat"]]
        if self.render_mode == "human":
            self.render()

    def step(self, action: int | None) -> None:
        if not self._dealt or not self.agents:
            raise RuntimeError("there is no game in play; call reset() first")
        agent, state = self.agent_selection, self._state
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if type(action) is not int:
            scalar = action[()] if isinstance(action, np.ndarray) else action
            action = whole_number("action", scalar)
        if 0 <= action < len(self._legal) and self._legal[action]:
            self._action[0] = action
            self._play(self._action)
        elif self.illegal == "forfeit":
            self._game.forfeit(state)
        else:
            raise ValueError(self._tables.refusal(0, action))
        self._cumulative_rewards[agent] = 0.0
        self._collect_results()
        self.agent_selection = self.possible_agents[state["seat"]]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        self._observer[0] = self._seat_of(agent)
        self._observe()
        return {"observation": self._observation.copy(), "action_mask": self._mask.copy()}

    def state(self) -> Array:
        """Every seat's observation in turn, then each undealt card's place in the deck."""
        self._require_deal()
        state: Array = self._tables.full_states()[0]
        return state

    def view(self, agent: str) -> Any:
        """What `agent` knows, as named fields. `"public"` and `"all"` work as for `reveal`."""
        self._require_deal()
        seat = self._seats.get(self._checked_reveal(agent, "agent"))
        return self._game.view(self._state, seat, agent == "all")

    def render(self, reveal: str | None = None) -> str | Array | None:
        """Print the table (`human`), or return it as text (`ansi`) or a picture (`rgb_array`)."""
        shown = self.reveal if reveal is None else self._checked_reveal(reveal)
        return render(self._game, self.render_mode, lambda: self.view(shown))

    def close(self) -> None:
        """There is nothing to release."""

    def __getstate__(self) -> dict[str, Any]:
        # A copy of a NumPy view would no longer share the table's memory.
        return {name: value for name, value in vars(self).items() if name not in _SHORTCUTS}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self._make_shortcuts()

    def _make_shortcuts(self) -> None:
        # The loops take arrays, which Numba accepts ten times faster than single records.
        game, states, rows = self._game, self._tables.states, self._tables.all_rows
        self._state = states[0]
        self._legal, self._paid = self._state["legal"].data, self._state["rewards"].data
        self._observation = np.zeros(game.observation_size, np.float32)
        self._mask = np.zeros(game.actions, np.int8)
        outputs = game.records(self._observation[None]), self._mask[None]
        self._observe = partial(game.loops.observe, states, rows, self._observer, *outputs)
        self._play = partial(game.loops.play, states, rows)

    def _collect_results(self) -> None:
        state = self._state
        rewarded = any(self._paid)
        if rewarded or self._rewarded:
            self.rewards = dict(zip(self.agents, self._paid, strict=False))
            self._accumulate_rewards()
        self._rewarded = rewarded
        if state["terminated"]:
            self.terminations = dict.fromkeys(self.agents, True)
        elif state["truncated"]:
            self.truncations = dict.fromkeys(self.agents, True)

    def _observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            observation=spaces.Box(0, 1, (self._game.observation_size,), np.float32),
            action_mask=spaces.Box(0, 1, (self._game.actions,), np.int8),
        )

    def _checked_reveal(self, reveal: str, name: str = "reveal") -> str:
        return str(one_of(name, reveal, (*self._seats, "public", "all")))

    def _seat_of(self, agent: str) -> int:
        self._require_deal()
        if agent not in self._seats:
            one_of("agent", agent, self._seats)
        return self._seats[agent]

    def _require_deal(self) -> None:
        if not self._dealt:
            raise RuntimeError("call reset() before using the environment")
