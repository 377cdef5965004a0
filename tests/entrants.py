"""Users' agents for tournaments, in a module that worker processes can import."""

import os
from pathlib import Path

import numpy as np


class Even:
    def __init__(self, rules=None, seed=None):
        self.generator = np.random.default_rng(seed)

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


class Moody(Even):
    """Draws on its seed, as a search does."""

    def probabilities(self, observations, masks):
        return super().probabilities(observations, masks * (1 + self.generator.random(masks.shape)))


class Chatty(Even):
    def __init__(self, rules, seed):
        print("loading")

    def probabilities(self, observations, masks):
        print("thinking")
        return super().probabilities(observations, masks)


class Raises(Even):
    def probabilities(self, observations, masks):
        raise RuntimeError("out of ideas")


class NotANumber(Even):
    def probabilities(self, observations, masks):
        return masks * np.nan


class Illegal(Even):
    def probabilities(self, observations, masks):
        return np.full(masks.shape, 1 / masks.shape[1])


class Crashes(Even):
    def probabilities(self, observations, masks):
        os._exit(1)


class Logged:
    """Notes the seed of each part that it starts, and fails on the one in the file `doomed`."""

    def __init__(self, folder, error=RuntimeError):
        self.log, self.doomed, self.error = Path(folder, "log"), Path(folder, "doomed"), error
        self.__name__ = "logged"

    def parts(self):
        """Those started since the last call."""
        seeds = self.log.read_text().split()
        self.log.unlink()
        return seeds

    def __call__(self, rules, seed):
        agent = Even()

        def first_answer(observations, masks):
            with self.log.open("a") as log:
                print(seed, file=log)
            if self.doomed.exists() and seed == int(self.doomed.read_text()):
                raise self.error
            del agent.probabilities
            return agent.probabilities(observations, masks)

        agent.probabilities = first_answer
        return agent


class Exits(Even):
    def probabilities(self, observations, masks):
        raise SystemExit(0)


class First:
    """A player that does nothing."""

    def __init__(self, rules=None, seed=None):
        self.generator = np.random.default_rng(seed)

    def choose(self, view, events, legal):
        return legal[0]


class Drifter(First):
    """Its moves depend on its seed and on how its earlier games went."""

    mood = 0

    def choose(self, view, events, legal):
        return legal[(self.mood + self.generator.integers(2)) % len(legal)]

    def finish(self, events, reward):
        self.mood += len(events) + (reward > 0)


class Reader:
    """Chooses by the sum of its latest events."""

    history = 4

    def __init__(self, rules=None, seed=None):
        pass

    def probabilities(self, observations, masks, histories):
        assert histories.shape[1] == self.history
        place = histories.sum(axis=(1, 2)) % masks.sum(axis=1)
        return masks * (masks.cumsum(axis=1) == place[:, None] + 1)


class Deluded(Even):
    """Its values are far from zero, and have nothing to do with winning."""

    history = 2

    def probabilities(self, observations, masks, histories):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]

    def values(self, observations, masks, histories):
        whims = np.random.default_rng(0).normal(size=observations.shape[1])
        return 1 + np.tanh(observations @ whims) + histories[:, -1, 2] / 52


class Misspelt(First):
    def choose(self, view, events, legal):
        return view.hnad


def model(rules, seed, model):
    """Stands in for the factory behind `chat@MODEL`."""
    return First()
