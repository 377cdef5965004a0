"""One table as a PettingZoo AEC environment whose observations and actions are strings."""

import string
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ...agents.contract import Forfeit
from ...common.options import whole_number
from ...envs.aec import CardEnv
from ...envs.core.events import Event
from ...envs.core.game import GameRules, game_of
from .prompt import RECALL, prompt
from .referee import Referee
from .replies import MAX_ANSWER
from .situation import SITUATIONS, Situation

_LONGEST_EVENT, _LONGEST_REST = 300, 5000
_NO_ACTION = -1
_SHARED = ("agents", "agent_selection", "rewards", "terminations", "truncations")


def env(
    rules: GameRules,
    *,
    illegal: str = "forfeit",
    recall: int = RECALL,
    render_mode: str | None = None,
    reveal: str = "public",
) -> "TextEnv":
    """An AEC environment that observes prompts and steps on replies.

    After a reply that cannot be played, the same agent is asked once more, and its observation
    names the cause. Then it forfeits or, with `illegal="random"`, plays a random move.
    """
    return TextEnv(rules, illegal, recall, render_mode, reveal)


class TextEnv(AECEnv[str, str, str | None]):  # type: ignore[misc]
    """An agent's `info` has its `"moves"`, and the `"counts"` of its replies in this game."""

    def __init__(
        self, rules: GameRules, illegal: str, recall: int, render_mode: str | None, reveal: str
    ) -> None:
        self._situation_type = SITUATIONS[game_of(rules).name]
        self._table = CardEnv(rules, render_mode, "forfeit", reveal)
        self._referee = Referee(illegal, np.random.default_rng())
        self.rules, self.render_mode = rules, render_mode
        self.recall = whole_number("recall", recall, 0)
        self.possible_agents = self._table.possible_agents
        self.metadata = self._table.metadata | {"name": f"text_{self._table.metadata['name']}"}
        longest = _LONGEST_REST + _LONGEST_EVENT * self.recall
        self.observation_spaces, self.action_spaces = (
            {agent: spaces.Text(most, charset=string.printable) for agent in self.possible_agents}
            for most in (longest, MAX_ANSWER)
        )

    def observation_space(self, agent: str) -> spaces.Space[str]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[str]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """`seed` and `options` deal what they deal in the game's own environment."""
        self._table.reset(seed, options)
        generator = self._referee.generator if seed is None else np.random.default_rng(seed)
        self._referee = Referee(self._referee.illegal, generator)
        self._referees = {agent: Referee(self._referee.illegal, generator) for agent in self.agents}
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.rewards = dict(self._cumulative_rewards)
        self._inform()

    def observe(self, agent: str) -> str:
        text = prompt(self._situation(agent), self.recall)
        return "\n\n".join(filter(None, [text, self._referees[agent].complaint]))

    def step(self, action: str | None) -> None:
        table = self._table
        table.events("public")  # Refuses a call before reset.
        agent = table.agent_selection
        if not table.agents or table.terminations[agent] or table.truncations[agent]:
            table.step(action)  # type: ignore[arg-type]
            del self._cumulative_rewards[agent]
            self.rewards = dict(table.rewards)
            return self._inform()
        if not isinstance(action, str):
            raise TypeError(f"action must be a reply in words, not {action!r}")
        try:
            actions = self._referees[agent].judge(action, self._situation(agent))
        except Forfeit:
            actions = (_NO_ACTION,)
        for each in actions:
            table.step(each)
        # Only a move's last action can earn anything.
        self.rewards = dict(table.rewards) if actions else dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._inform()

    def events(self, agent: str) -> tuple[Event, ...]:
        """This whole game as `agent` knew it; also `"public"` and `"all"`."""
        return self._table.events(agent)

    def render(self) -> Any:
        return self._table.render()

    def close(self) -> None:
        """There is nothing to release."""

    def __getattr__(self, name: str) -> Any:
        return (
            getattr(self._table, name) if name in _SHARED else object.__getattribute__(self, name)
        )

    def _situation(self, agent: str) -> Situation:
        legal = np.flatnonzero(self._table.observe(agent)["action_mask"]).tolist()
        return self._situation_type(self.rules, self._table.events(agent), legal)

    def _inform(self) -> None:
        self.infos = {
            agent: {"moves": [], "counts": dict(self._referees[agent].counts)}
            for agent in self.agents
        }
        if self.agents and (situation := self._situation(self.agent_selection)).legal:
            self.infos[self.agent_selection]["moves"] = situation.moves()
