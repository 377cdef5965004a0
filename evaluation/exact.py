"""The true best response, in games that are small enough. Each game brings its own solver."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from ..agents.contract import Agent
from ..agents.registry import AgentSpec, make
from ..envs.core.game import GameRules, PerGame, game_of, lacking


@dataclasses.dataclass(frozen=True)
class BestResponse:
    gain: float
    """The best response's expected return, averaged over both seats."""
    seat_gains: tuple[float, float]
    """From seat 0, which leads, and from seat 1, which deals."""


class Solver(NamedTuple):
    require_small: Callable[[Any], None]
    """Raises `out_of_reach` for rules that are too large, and does so quickly."""
    solve: Callable[[Agent, Any], BestResponse]
    reads_history: bool
    """Whether it can serve a policy that reads events."""


SOLVERS: PerGame[Solver] = PerGame(
    "evaluation.{game}.exact:SOLVER", lacking("the exact best response")
)


def exact_best_response(agent: AgentSpec, rules: GameRules) -> BestResponse:
    """The most that any strategy, with perfect recall, can expect to win against `agent`."""
    solver = SOLVERS[game_of(rules).name]
    solver.require_small(rules)
    made = make(agent, rules, seed=0)
    made.require_policy(f"the exact solver of {rules.game}", history=solver.reads_history)
    return solver.solve(made, rules)


def out_of_reach(fault: str, example: str) -> ValueError:
    return ValueError(
        f"the exact best response is out of reach for {fault}; it works for {example}, "
        "and the learned exploiter for any game"
    )
