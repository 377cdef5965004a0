"""Environments and small agents for the tests of Gymnasium."""

import gymnasium
import numpy as np

IDS = {"jug": "jugurk.envs:jugurk/Jug-v0", "agurk": "jugurk.envs:jugurk/Agurk-v0"}


def make(game, opponents="random", **settings):
    return gymnasium.make(IDS[game], opponents=opponents, **settings).unwrapped


def make_vec(game, num_envs, opponents="random", **settings):
    return gymnasium.make_vec(IDS[game], num_envs, opponents=opponents, **settings)


def flat(observation):
    return observation["observation"] if isinstance(observation, dict) else observation


def play_out(env, seed=None):
    """What `reset` and each `step` returned over one game."""
    results = [env.reset(seed=seed)]
    while len(results) == 1 or not any(results[-1][2:4]):
        observation, *_, info = results[-1]
        results.append(
            env.step(Fixed().actions(flat(observation)[None], info["action_mask"][None])[0])
        )
    return results


class Fixed:
    """Deterministic, so that it plays the same game through any interface."""

    def __init__(self, lowest=False):
        self.lowest = lowest

    def actions(self, observations, masks):
        scramble = (observations.astype(np.float64) * 1000).astype(int).sum(axis=1)
        place = 0 if self.lowest else (scramble % masks.sum(axis=1))[:, None]
        return (masks.cumsum(axis=1) > place).argmax(axis=1)

    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1])[self.actions(observations, masks)]


class Spy(Fixed):
    def __init__(self, name, log):
        super().__init__()
        self.name, self.log = name, log

    def probabilities(self, observations, masks):
        self.log.append(self.name)
        return super().probabilities(observations, masks)


class Noisy:
    """Draws from a generator of its own."""

    def __init__(self, rules, seed):
        self.generator = np.random.default_rng(seed)

    def probabilities(self, observations, masks):
        weights = masks * self.generator.random(masks.shape)
        return weights / weights.sum(axis=1, keepdims=True)
