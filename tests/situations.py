"""Positions from real play, for the tests of agents."""

import numpy as np
from playing import uniform_actions

from jugurk import agents
from jugurk.envs.core.tables import Tables


def positions(rules, rows=60, steps=90, seed=0, by="heuristic"):
    """States, observations and masks from every stage of a game.

    A third of the moves are random, to reach what `by` would avoid. Without `by`, all are.
    """
    generator = np.random.default_rng(seed)
    agent = by and agents.make(by, rules, seed)
    tables = Tables(rules, rows, seed)
    tables.start(tables.all_rows)
    for step in range(steps):
        moving = tables.all_rows[tables.all_rows * steps > step * rows]
        observations, masks = tables.observe(moving)
        actions = uniform_actions(masks, generator)
        if agent:
            at_random = generator.random(len(moving)) < 1 / 3
            actions = np.where(at_random, actions, agent.sample(observations, masks))
        tables.play(moving, actions)
        tables.start(np.flatnonzero(tables.states["terminated"] | tables.states["truncated"]))
    return tables.states, *tables.observe(tables.all_rows)


def chances(name, env, **options):
    """The actions that an agent may choose now, by name, with their probabilities."""
    seen = env.observe(env.agent_selection)
    agent = agents.make(name, env.rules, 0, **options)
    row = agent.probabilities([seen["observation"]], [seen["action_mask"]])[0]
    return {env.action_names[action]: float(row[action]) for action in np.flatnonzero(row)}
