"""A perceptron that plays like a given agent, learned from that agent's games."""

from collections.abc import Callable, Sequence

import numpy as np

from ..agents.contract import Agent, Forfeit, sampled
from ..agents.neural.checkpoint import Checkpoint
from ..agents.registry import AgentSpec, make
from ..agents.search import Search
from ..agents.seating import Seating
from ..common.arrays import Array
from ..common.options import whole_number
from ..envs.core.game import GameRules
from ..envs.core.tables import Tables
from .fitting import Examples, Student

MAX_DECISIONS = 2_000_000
_DECISIONS = 100_000
_DECISIONS_OF_A_SLOW_AGENT = 15_000
_TABLES = 128
_EXPLORATION = 0.15


def imitate(
    agent: AgentSpec,
    rules: GameRules,
    *,
    encoding: str = "symmetric",
    hidden: Sequence[int] = (64, 64),
    history: int = 0,
    decisions: int | None = None,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda _share: None,
) -> Checkpoint:
    """Fit a new perceptron to about so many of `agent`'s `decisions`."""
    student = Student(rules, encoding, hidden, history)
    teacher, parts, rows = make(agent, rules, seed), [], 0
    if decisions is None:
        is_slow = teacher.is_player or isinstance(teacher.policy, Search)
        decisions = _DECISIONS_OF_A_SLOW_AGENT if is_slow else _DECISIONS
    wanted = whole_number("decisions", decisions, 1, MAX_DECISIONS)
    generator = np.random.default_rng(seed)
    tables = Tables(rules, _TABLES, seed, history=max(student.history, teacher.history))
    seating = Seating(tables, [teacher, make("random", rules, seed)], seed)
    while rows < wanted:
        parts.append(_examples_of_games(seating, teacher, student, generator))
        if not len(parts[-1].targets):
            raise ValueError(f"agent {teacher.name!r} makes no choices to imitate")
        rows += len(parts[-1].targets)
        on_progress(min(rows / wanted, 1) / 2)
    examples = Examples.joined(parts)
    return student.fit(examples, [rules], seed, None, lambda share: on_progress((1 + share) / 2))


def _examples_of_games(
    seating: Seating, teacher: Agent, student: Student, generator: np.random.Generator
) -> Examples:
    tables, parts = seating.tables, []
    states, rows = tables.states, tables.all_rows
    explores = generator.random(seating.owners.shape) < 1 / 3
    seating.owners[:] = explores & teacher.is_player
    seating.start(rows)
    returns, places = np.zeros(explores.shape), list[Array]()
    while len(rows):
        seats, (seen, masks) = states["seat"][rows], tables.observe(rows)
        uniform, is_taught = masks / masks.sum(1, keepdims=True), seating.owners[rows, seats] == 0
        if teacher.is_player:
            weights = uniform
            for place in np.flatnonzero(is_taught):
                try:
                    action = seating.questions(rows[place : place + 1])[0]()
                    weights[place] = np.arange(masks.shape[1]) == action
                except Forfeit:
                    is_taught[place] = False
            played = weights
        else:
            weights = seating.probabilities(teacher, rows, (seen, masks))
            played = weights + _EXPLORATION * explores[rows, seats, None] * (uniform - weights)
        found = student.examples(seen, masks, tables.histories(rows), weights, np.zeros(len(rows)))
        kept = is_taught & found.are_instructive()
        parts.append(found.take(kept))
        places.append(np.stack([rows, seats])[:, kept])
        seating.play(rows, sampled(played, generator.random(len(rows))))
        returns[rows] += states["rewards"][rows, : returns.shape[1]]
        rows = rows[~(states["terminated"][rows] | states["truncated"][rows])]
    games, seats = np.hstack(places)
    return Examples.joined(parts)._replace(returns=returns[games, seats].astype(np.float32))
