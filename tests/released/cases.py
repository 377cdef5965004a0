"""What is compared with release 0.1.0. Both that release and today's code run this file.

It uses released names only. `write_samples.py` stores the release's answers.
"""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path

import gymnasium
import numpy as np

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import exact_best_response, play_match

SAMPLES = Path(__file__).parents[1] / "samples" / "0.1.0"

# Between them these reach all five networks, and move every option off its default.
TABLES = {
    "jug": (jug, {}),
    "jug-options": (jug, {"tell": 0.6, "max_cards": 3, "wrong_caller_lays": True, "max_turns": 9}),
    "jug-three": (jug, {"players": 3}),
    "jug-five": (jug, {"players": 5}),
    "jug-hide": (jug, {"variant": "hide"}),
    "jug-hide-four": (jug, {"variant": "hide", "players": 4}),
    "agurk": (agurk, {}),
    "agurk-two": (agurk, {"players": 2}),
    "agurk-eight": (agurk, {"players": 8, "elimination": True, "limit": 15}),
    "agurk-options": (
        agurk,
        {"players": 3, "cards": 5, "rounds": 3, "beat": "highest", "may_duck": True}
        | {"ties": "all", "reward": "points"},
    ),
}
SCRIPTS = {
    "jug": ("random", "honest", "liar", "dumper", "never-calls", "calls-jug", "calls-extra"),
    "agurk": ("random", "highest", "lowest", "saver"),
}
TOURNAMENTS = {
    "jug": (["heuristic", "dumper", "liar"], jug.Rules(), 1024, 3, False),
    "agurk": (["heuristic", "saver", "random"], agurk.Rules(players=3, rounds=2), 1536, 4, True),
}
RECORDINGS = {
    "jug": ("heuristic", "dumper", jug.Rules(players=3, variant="hide"), 17, 5),
    "agurk": ("saver", "heuristic", agurk.Rules(players=3, elimination=True), 4, 6),
}
RUNS = {"jug": "jug", "agurk": "agurk", "agurk-plain": "agurk", "kuhn_poker": "kuhn_poker"}


def stored(name):
    return json.loads((SAMPLES / name).read_text("utf-8"))


def rules_of(table):
    game, options = TABLES[table]
    return game.Rules(**options)


def positions(table):
    with np.load(SAMPLES / "positions.npz") as arrays:
        return arrays[f"{table}/observations"], arrays[f"{table}/masks"]


def answers(agent, table):
    """An agent's probabilities on the stored positions, with its value as a last column."""
    agent, seen = agents.make(agent, rules_of(table)), positions(table)
    return np.column_stack([agent.probabilities(*seen), agent.values(*seen)])


def _digest(arrays):
    digest = hashlib.sha256()
    for array in map(np.asarray, arrays):
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _legal(masks, generator):
    return (generator.random(masks.shape) + masks).argmax(axis=-1)


def _batch(table):
    game, options = TABLES[table]
    batch, generator = game.batch(24, 7, **options), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(600):
        step = batch.step(_legal(step.action_mask, generator))
        observation, action_mask, seat, rewards, terminated, truncated = step
        yield from (observation, action_mask, seat, rewards, terminated, truncated)
    yield batch.state()


def _aec(table):
    game, options = TABLES[table]
    env = game.env(**options)
    agent = agents.make("heuristic", env.unwrapped.rules, 1)
    for seed, opening in [(2, None), (None, {"deck": ["7C", "AS", "7D"], "dealer": 0})]:
        env.reset(seed=seed, options=opening)
        for name in env.agent_iter(400):
            seen, reward, terminated, truncated, _ = env.last()
            yield from (name, seen["observation"], seen["action_mask"], reward, env.state())
            env.step(None if terminated or truncated else agent.act(seen))


def _gymnasium(table, tables=None, **settings):
    game = rules_of(table).game
    name, generator = f"jugurk.envs:jugurk/{game.title()}-v0", np.random.default_rng(0)
    settings |= TABLES[table][1]
    if tables:
        env = gymnasium.make_vec(name, tables, **settings)
    else:
        env = gymnasium.make(name, **settings)
    observation, info = env.reset(seed=3)
    for _ in range(150):
        yield from (observation, info["action_mask"], info["seat"], info["forfeited"])
        yield from (each for each in info.get("final_obs", ()) if each is not None)
        observation, *results, info = env.step(_legal(info["action_mask"], generator))
        yield from results
        if not tables and any(results[1:]):
            observation, info = env.reset()


def _match(agent, opponent, table, games):
    return dataclasses.asdict(play_match(agent, opponent, rules_of(table), games, 8))


def _best_response(agent):
    found = exact_best_response(agent, agurk.Rules(players=2, cards=3, rounds=1))
    return {"gain": found.gain, "seat_gains": found.seat_gains}


def _seeded():
    pool = ["random", "heuristic", "random", "heuristic", "random"]
    for table in TABLES:
        yield f"batch {table}", lambda table=table: _digest(_batch(table))
        yield f"aec {table}", lambda table=table: _digest(_aec(table))
        yield f"match {table}", functools.partial(_match, "heuristic", "random", table, 600)
    for game in SCRIPTS:
        for agent in (*SCRIPTS[game], "search@8"):
            yield f"match {game} {agent}", functools.partial(_match, agent, "heuristic", game, 40)
    for table in ("jug-three", "agurk"):
        for name, settings in {
            "single": {},
            "lineup": {"opponents": pool[: rules_of(table).players - 1], "seat": 1},
            "vector": {"tables": 12, "opponents": pool},
            "same step": {"tables": 12, "autoreset_mode": "SameStep"},
        }.items():
            play = functools.partial(_gymnasium, table, **settings)
            yield f"gymnasium {table} {name}", lambda play=play: _digest(play())
    yield "best response", functools.partial(_best_response, "heuristic")


SEEDED = dict(_seeded())
