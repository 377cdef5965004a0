"""Our trainer and MaskablePPO, at the sizes of a game's defaults.

The last release runs this file too, so its top imports only what both have.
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

sys.path.append(str(Path(__file__).parents[1] / "examples"))


class OwnNetwork(torch.nn.Module):
    """The built-in perceptron, as a user would write it."""

    def __init__(self, spec: Any) -> None:
        super().__init__()
        first, second = spec.hidden
        linear, relu = torch.nn.Linear, torch.nn.ReLU()
        self.layers = torch.nn.Sequential(
            linear(spec.inputs, first),
            relu,
            linear(first, second),
            relu,
            linear(second, spec.choices),
        )

    def forward(self, features: torch.Tensor, history: None) -> torch.Tensor:
        return self.layers(features)


KINDS: dict[str, dict[str, Any]] = {
    "self-play": {"config": {}},
    "league": {"config": "league"},
    # What leaves our trainer with the networks that MaskablePPO has.
    "plain": {"config": {"encoding": "plain", "critic_sees_cards": False, "action_values": False}},
    "own network": {"config": {}, "network": OwnNetwork},
    "own loss": {"config": {}, "loss": lambda batch, terms: terms},
}
QUIET: dict[str, Any] = {"device": "cpu", "progress": False}
# An update takes a good part of a second, so training is timed for longer than play.
LONGER = 4


def ours(game: str, kind: str, threads: int, seconds: float) -> Figures:
    """All of `train`, from making its folder to its last checkpoint."""
    settings = QUIET | KINDS[kind] | {"evaluations": 0, "threads": threads}
    with tempfile.TemporaryDirectory() as folder:
        train(game, f"{folder}/warm-up", steps=100_000, **settings)
        began = time.perf_counter()
        run = train(game, f"{folder}/run", steps=None, minutes=LONGER * seconds / 60, **settings)
        return {"rate": run.steps / (time.perf_counter() - began)}


def with_snapshots(game: str, folder: str, steps: int, count: int, seed: int, _: float) -> Figures:
    """Self-play on one thread. Neither compiling nor evaluating is timed."""
    settings = QUIET | {"config": {}, "threads": 1, "seed": seed, "evaluation_games": 2}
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

    from jugurk.training.config.resolving import resolve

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
