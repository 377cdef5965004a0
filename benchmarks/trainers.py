"""Our trainer and MaskablePPO, at the sizes of a game's default config.

The first release runs this file too, so it imports only what both have.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import Figures

from jugurk.training import train
from jugurk.training.resolving import resolve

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
    model = _maskable_ppo(game)
    # Loading the kernels is not timed.
    model.env.reset()
    model.env.step(np.argmax(model.env.env_method("action_masks"), axis=1))
    began = time.perf_counter()
    while (elapsed := time.perf_counter() - began) < LONGER * seconds:
        model.learn(1, reset_num_timesteps=False)
    return {"rate": model.num_timesteps / elapsed}


def _maskable_ppo(game: str) -> Any:
    from sb3_contrib import MaskablePPO
    from sb3_vector import SB3Tables

    settings = resolve(game).settings
    name = f"jugurk.envs:jugurk/{game.title()}-v0"
    envs = SB3Tables(name, settings.tables, opponents="random")
    layers = {"pi": list(settings.hidden), "vf": list(settings.critic_hidden)}
    return MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=settings.learning_rate,
        n_steps=settings.batch // envs.num_envs,
        batch_size=settings.batch // settings.minibatches,
        n_epochs=settings.epochs,
        policy_kwargs={"net_arch": layers, "activation_fn": torch.nn.ReLU},
        seed=0,
        device="cpu",
    )
