"""Takes luck out of returns, as AIVAT does (Burch et al., AAAI 2018).

At each move, the luck is what the position is then worth less what it was expected to be worth.
That has a mean of zero whatever the values are, so they decide only how much noise is left.
"""

import copy

import numpy as np

from ..agents.contract import Agent, AgentError
from ..agents.registry import AgentSpec, make, read_once
from ..common.arrays import Array
from ..common.compiler import kernel
from ..envs.core.cards import CARDS
from ..envs.core.chance import below, branch
from ..envs.core.game import GameRules, PerGame
from ..envs.core.tables import Tables

_SAMPLES = 8
"""Of the cards and tells to come, shared among a move's alternatives."""

_CAN_REDRAW: PerGame[bool] = PerGame("evaluation.{game}:CAN_REDRAW_CHANCE", lambda _: False)
"""Whether a new key and a new order of the undealt cards leave a game's past as it was."""


def checked_baseline(baseline: AgentSpec | None, rules: GameRules) -> AgentSpec | None:
    if baseline is None:
        return None
    agent = make(baseline := read_once(baseline, rules), rules)
    tables = Tables(rules, 1, history=agent.history)
    tables.start(tables.all_rows)
    Luck(agent).worth(tables, tables.all_rows)
    return baseline


class Luck:
    def __init__(self, baseline: Agent) -> None:
        self.baseline = baseline

    def worth(self, tables: Tables, rows: Array) -> Array:
        """[rows, seat]: the latest rewards, and what the baseline expects of the rest."""
        states, players = tables.states, tables.rules.players
        worth: Array = states["rewards"][rows, :players]
        going = np.flatnonzero(~(states["terminated"][rows] | states["truncated"][rows]))
        if len(going):
            values = self._values(tables, rows[going])
            # The seat to act knows its own prospects, and the others share the opposite.
            worth[going] -= values[:, None] / (players - 1)
            worth[going, states["seat"][rows[going]]] += values * players / (players - 1)
        return worth

    def expected(self, tables: Tables, rows: Array, probabilities: Array) -> Array:
        """[rows, seat]: an unbiased estimate of `worth` after a move with these probabilities."""
        expected = np.zeros((len(rows), tables.rules.players))
        if not len(rows):
            return expected
        can_redraw = _CAN_REDRAW[tables.rules.game]
        places, actions = probabilities.nonzero()
        chances = probabilities[places, actions] / probabilities.sum(axis=1, dtype=float)[places]
        samples = np.ceil(chances * (_SAMPLES if can_redraw else 1)).astype(np.int64)
        places, actions, shares = (
            each.repeat(samples) for each in (places, actions, chances / samples)
        )
        trials = _copies(tables, rows[places])
        if can_redraw:
            _redraw(trials.states, np.arange(len(places)) - np.searchsorted(places, places))
        trials.play_legal(trials.all_rows, actions)
        np.add.at(expected, places, shares[:, None] * self.worth(trials, trials.all_rows))
        return expected

    def _values(self, tables: Tables, rows: Array) -> Array:
        agent = self.baseline
        values = agent.values(
            *tables.observe(rows), tables.histories(rows) if agent.history else None
        )
        if values is None:
            raise AgentError(f"agent {agent.name!r} has no values, so it cannot be the baseline")
        values = np.asarray(values, float)
        if values.shape != rows.shape or not np.isfinite(values).all():
            raise AgentError(f"agent {agent.name!r} must give one finite value for each row")
        return values


def _copies(tables: Tables, rows: Array) -> Tables:
    copies = copy.copy(tables)
    copies.states, copies.all_rows = tables.states.take(rows), np.arange(len(rows))
    if kept := tables.history:
        copies.history = kept._replace(log=kept.log.take(rows, axis=0), sizes=kept.sizes[rows])
    return copies


@kernel
def _redraw(states: Array, samples: Array) -> None:
    """Give each game another future, which depends on that game and the sample's number alone."""
    for row in range(len(states)):
        state = states[row]
        # No game has a negative number, so these streams are no game's own.
        state.key = branch(state.key, -2 - samples[row])
        for place in range(state.dealt, CARDS):
            other = place + below(state.key, -2 - place, CARDS - place)
            state.deck[place], state.deck[other] = state.deck[other], state.deck[place]
