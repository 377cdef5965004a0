"""Agents at one table, with their moves written down."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..agents import Agent, make
from ..agents.contract import sample_rows
from ..agents.registry import AgentSpec
from ..envs.core.board import Board
from ..envs.core.game import GameRules
from ..envs.core.replay import Move

Opponents: TypeAlias = AgentSpec | Sequence[AgentSpec]
_SMALLEST_KEPT = 0.005


def make_opponents(opponents: Opponents, rules: GameRules, seed: int) -> list[Agent]:
    """An agent for every seat but one, from one name for all or a name for each."""
    seats = rules.players - 1
    listed: list[Any] = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if len(listed) not in (1, seats):
        raise ValueError(
            f"{len(listed)} opponents do not fit a table of {rules.players} players; "
            "name one for all the other seats, or one for each"
        )
    return [make(each, rules, seed) for each in listed] * (seats // len(listed))


def play_agent(agent: Agent, board: Board, chance: float) -> Move:
    """Play the move that `chance`, from 0 to 1, selects. Keeps its likely alternatives."""
    probabilities, action = agent.probabilities(*board.observe()), np.empty(1, np.int64)
    sample_rows(probabilities, np.array([chance]), action)
    name, named = board.names[action[0]], board.by_name(probabilities[0])
    board.play(name)
    kept = (move for move in named if move == name or named[move] >= _SMALLEST_KEPT)
    return Move(name, {move: round(named[move], 3) for move in kept})
