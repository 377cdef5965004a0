"""Our trainer, MaskablePPO and the bare networks, at the sizes of a game's default config."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from harness import Figures, rate, since_launch

from jugurk.agents import Policy
from jugurk.envs.core.game import game_named
from jugurk.evaluation import play_match
from jugurk.training import train
from jugurk.training.config import resolve
from jugurk.training.learner import Learner

sys.path.append(str(Path(__file__).parents[1] / "examples"))

# What leaves our trainer with the networks that MaskablePPO has.
PLAIN = {"encoding": "plain", "critic_sees_cards": False, "action_values": False}
NETWORKS: dict[str, dict[str, Any]] = {"default": {}, "plain": PLAIN}
# An update takes a good part of a second, so training is timed for longer than play.
LONGER = 4
SINGLE_ENVIRONMENTS = 64
CHECK_GAMES = 10_000


def ours(game: str, kind: str, precision: str, seconds: float) -> Figures:
    """All of `train`, from making its folder to its last checkpoint."""
    settings: dict[str, Any] = {"evaluations": 0, "threads": 1, "device": "cpu", "progress": False}
    settings |= {"precision": precision} | NETWORKS[kind]
    with tempfile.TemporaryDirectory() as folder:
        train(game, f"{folder}/warm-up", steps=1, **settings)
        began = time.perf_counter()
        run = train(game, f"{folder}/run", minutes=LONGER * seconds / 60, **settings)
        elapsed = time.perf_counter() - began
    return {"rate": run.steps / elapsed, "observation": game_named(game).observation_size}


def bare_networks(game: str, kind: str, precision: str, seconds: float) -> Figures:
    """For policy and critic alike: one forward pass, then a forward and a backward each epoch."""
    learner = _our_learner(game, precision=precision, **NETWORKS[kind])
    settings, networks = learner.settings, learner.networks[:2]
    rows = settings.batch // settings.minibatches
    inputs = [torch.rand(rows, network.inputs) for network in networks]
    gradients = [
        [torch.rand_like(output) for output in network(features)]
        for network, features in zip(networks, inputs, strict=True)
    ]

    def work() -> int:
        for network, features, gradient in zip(networks, inputs, gradients, strict=True):
            with torch.inference_mode():
                network(features)
            for _ in range(settings.epochs):
                network.zero_grad()
                torch.autograd.backward(network(features), gradient)
        return rows

    return {"rate": rate(work, seconds), "observation": game_named(game).observation_size}


def maskable_ppo(game: str, environment: str, seconds: float) -> Figures:
    """Whole updates, against `random` because that opponent costs it least."""
    model = _maskable_ppo(game, environment, "random")
    # Loading the kernels is not timed.
    model.env.reset()
    model.env.step(np.argmax(model.env.env_method("action_masks"), axis=1))
    began = time.perf_counter()
    while (elapsed := time.perf_counter() - began) < LONGER * seconds:
        model.learn(1, reset_num_timesteps=False)
    return {"rate": model.num_timesteps / elapsed, "observation": model.observation_space.shape[0]}


def race(game: str, trainer: str, seed: int, seconds: float) -> Figures:
    """Seconds from launch to a policy that beats `heuristic`, with the clock stopped for checks."""
    rules = game_named(game).rules_type.from_mapping({})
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

        model = _maskable_ppo(game, "native", "heuristic", seed)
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


def _maskable_ppo(game: str, environment: str, opponents: str, seed: int = 0) -> Any:
    from sb3_contrib import MaskablePPO
    from sb3_vector import SB3Tables
    from stable_baselines3.common.vec_env import DummyVecEnv

    settings = resolve(game).settings
    name = f"jugurk.envs:jugurk/{game.title()}-v0"
    if environment == "native":
        envs = SB3Tables(name, settings.tables, opponents=opponents)
    else:
        envs = DummyVecEnv(
            [lambda: gymnasium.make(name, opponents=opponents)] * SINGLE_ENVIRONMENTS
        )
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
