"""Our trainer and MaskablePPO, at the sizes of a game's default config.

The first release runs this file too, so it imports only what both have.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import Figures, since_launch

from jugurk.agents import Policy
from jugurk.evaluation import play_match
from jugurk.training import train
from jugurk.training.config import resolve
from jugurk.training.learner import Learner

sys.path.append(str(Path(__file__).parents[1] / "examples"))

NETWORKS: dict[str, dict[str, Any]] = {
    # As in the first release's default config, whatever today's leaves out.
    "default": {"critic_sees_cards": True, "action_values": True, "averaging": 0.1},
    # What leaves our trainer with the networks that MaskablePPO has.
    "plain": {"encoding": "plain", "critic_sees_cards": False, "action_values": False},
}
QUIET: dict[str, Any] = {"device": "cpu", "progress": False}
# An update takes a good part of a second, so training is timed for longer than play.
LONGER = 4
CHECK_GAMES = 10_000


def ours(game: str, kind: str, threads: int, seconds: float) -> Figures:
    """All of `train`, from making its folder to its last checkpoint."""
    settings = QUIET | NETWORKS[kind] | {"evaluations": 0, "threads": threads}
    with tempfile.TemporaryDirectory() as folder:
        train(game, f"{folder}/warm-up", steps=1, **settings)
        began = time.perf_counter()
        run = train(game, f"{folder}/run", minutes=LONGER * seconds / 60, **settings)
        return {"rate": run.steps / (time.perf_counter() - began)}


def with_snapshots(game: str, folder: str, steps: int, count: int, seed: int, _: float) -> Figures:
    """The default config on one thread. Neither compiling nor evaluating is timed."""
    settings = QUIET | {"threads": 1, "seed": seed, "evaluation_games": 2}
    train(game, f"{folder}-warm-up", steps=1, evaluations=0, **settings)
    run = train(game, folder, steps=steps, evaluations=count, **settings)
    return {"rate": run.steps / run.seconds}


def maskable_ppo(game: str, seconds: float) -> Figures:
    """Whole updates, against `random` because that opponent costs it least."""
    model = _maskable_ppo(game, "random")
    # Loading the kernels is not timed.
    model.env.reset()
    model.env.step(np.argmax(model.env.env_method("action_masks"), axis=1))
    began = time.perf_counter()
    while (elapsed := time.perf_counter() - began) < LONGER * seconds:
        model.learn(1, reset_num_timesteps=False)
    return {"rate": model.num_timesteps / elapsed}


def race(game: str, trainer: str, seed: int, seconds: float) -> Figures:
    """Seconds from launch to a policy that beats `heuristic`, with the clock stopped for checks."""
    rules = resolve(game).all_rules[0]
    stopped = next_check = 0.0
    for policy in _policies(game, trainer, seed):
        elapsed = since_launch() - stopped
        if elapsed > seconds:
            break
        if elapsed >= next_check:
            # Many looks would pass by luck in the end, so a pass is confirmed on other deals.
            matches = (play_match(policy, "heuristic", rules, CHECK_GAMES, s) for s in (1, 2026))
            if all(match.interval[0] > 0 for match in matches):
                return {"seconds": elapsed}
            stopped, next_check = since_launch() - elapsed, 1.1 * elapsed
    return {"seconds": float("inf")}


def _policies(game: str, trainer: str, seed: int) -> Iterator[Policy]:
    """The policy after each update."""
    if trainer == "maskable_ppo":
        from sb3_agent import SB3Agent

        model = _maskable_ppo(game, "heuristic", seed)
        while True:
            yield SB3Agent(model.learn(1, reset_num_timesteps=False).policy)
    overrides: dict[str, Any] = {"seed": seed}
    if trainer == "against_heuristic":
        # `steps` counts every seat's moves, and here the learner has one seat.
        default = resolve(game)
        steps = default.settings.steps * default.all_rules[0].players
        overrides |= {"opponents": ("heuristic",), "steps": steps}
    learner = _our_learner(game, **overrides)
    while learner.progress < 1:
        learner.iterate()
        yield learner.policy()


def _our_learner(game: str, **overrides: Any) -> Learner:
    config = resolve(game, overrides=overrides | {"threads": 1, "device": "cpu"})
    return Learner(config)


def _maskable_ppo(game: str, opponents: str, seed: int = 0) -> Any:
    from sb3_contrib import MaskablePPO
    from sb3_vector import SB3Tables

    settings = resolve(game).settings
    name = f"jugurk.envs:jugurk/{game.title()}-v0"
    envs = SB3Tables(name, settings.tables, opponents=opponents)
    layers = {"pi": list(settings.hidden), "vf": list(settings.critic_hidden)}
    return MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=settings.learning_rate,
        n_steps=settings.batch // envs.num_envs,
        batch_size=settings.batch // settings.minibatches,
        n_epochs=settings.epochs,
        policy_kwargs={"net_arch": layers, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
