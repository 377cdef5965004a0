"""Options and play for tests that go through both games."""

import random

import numpy as np
import pytest
from referee import ACCEPT, DECK, DRAW, SAY

from jugurk.envs import agurk, jug

GAMES = {"jug": jug, "agurk": agurk}

# Between them, these change every option.
SETUPS = {
    "jug": (jug, {"max_turns": 30}),
    "jug-hide": (jug, {"players": 3, "variant": "hide", "tell": 0.6, "max_turns": 20}),
    "jug-five": (jug, {"players": 5, "max_cards": 2, "wrong_caller_lays": True, "max_turns": 12}),
    "jug-small": (jug, {"cards": 2, "ranks": 3, "suits": 3, "max_draws": 1, "max_turns": 9}),
    "agurk": (agurk, {}),
    "agurk-points": (
        agurk,
        {"players": 2, "cards": 3, "rounds": 3, "reward": "points", "beat": "highest"},
    ),
    "agurk-eight": (
        agurk,
        {"players": 8, "cards": 3, "limit": 12, "ties": "all"}
        | {"elimination": True, "may_duck": True},
    ),
}

each_game = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
each_setup = pytest.mark.parametrize(("game", "options"), SETUPS.values(), ids=SETUPS)


def random_options(game, chance):
    if game is jug:
        players, small = chance.randint(2, 5), {}
        if chance.random() < 0.3:
            small = {"ranks": chance.randint(3, 13), "suits": chance.randint(2, 4)}
            most = min((small["ranks"] * small["suits"] - 1) // players, 10)
            small |= {"cards": chance.randint(1, most), "max_draws": chance.randint(0, 3)}
        return small | {
            "players": players,
            "variant": chance.choice(["several", "hide"]),
            "tell": chance.choice([0, 0.25, 0.7, 1]),
            "max_cards": chance.choice([None, None, 1, 2, 3, 60]),
            "wrong_caller_lays": chance.random() < 0.5,
            "max_turns": chance.choice([1, 5, 30, 60]),
        }
    players = chance.randint(2, 8)
    return {
        "players": players,
        "cards": chance.choice([3, 3, chance.randint(3, min(8, 52 // players))]),
        "limit": chance.choice([1, 10, 21, 30]),
        "rounds": chance.choice([None, None, 1, 4]),
        "beat": chance.choice(["previous", "highest"]),
        "may_duck": chance.random() < 0.5,
        "ties": chance.choice(["last", "all"]),
        "elimination": chance.random() < 0.5,
        "reward": chance.choice(["win", "points"]),
    }


class Player:
    """Random play with habits. Uniform play would seldom be honest or empty Jug's stock."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.draws, self.honesty, self.accepts = self.chance.choices([0.1, 0.5, 0.9], k=3)
        self.extras = self.chance.choice([0.1, 0.3, 0.7])

    def act(self, observation, action_mask, history=None):
        legal = np.flatnonzero(action_mask).tolist()
        if len(action_mask) > SAY:
            legal = self._jug_choices(observation, legal) or legal
        return self.chance.choice(legal)

    def _jug_choices(self, observation, legal):
        def tends_to(habit):
            return self.chance.random() < habit

        picks = [action for action in legal if action < SAY]
        if ACCEPT in legal:
            return [ACCEPT] if tends_to(self.accepts) else legal[1:]
        if DRAW in legal and tends_to(self.draws):
            return [DRAW]
        if SAY not in legal:
            suit = observation[jug.layout["suit"]].argmax()
            of_the_suit = [card for card in picks if card // 13 == suit]
            return of_the_suit if of_the_suit and tends_to(self.honesty) else picks
        if picks and tends_to(self.extras):
            return picks
        first = int(observation[jug.layout["picked"]].argmax())
        return [SAY + first % 13] if tends_to(self.honesty) else [a for a in legal if a >= SAY]


def started(game, seed=0, deck=None, dealer=None, **options):
    env = game.env(**options)
    env.reset(seed=seed, options={"deck": deck, "dealer": dealer})
    return env


def is_over(env):
    return any(env.terminations.values()) or any(env.truncations.values())


def moves(env, seed=0):
    """Play to the end of the game, yielding each action just after it is played."""
    player = Player(seed)
    while not is_over(env):
        action = player.act(**env.observe(env.agent_selection))
        env.step(action)
        yield action


def play(env, *names):
    for name in names:
        env.step(env.action_names.index(name))


def legal_names(env):
    mask = env.observe(env.agent_selection)["action_mask"]
    return [env.action_names[action] for action in np.flatnonzero(mask)]


def deck_dealing(*hands, then=""):
    """The deck that gives seats 0, 1, ... these hands, with `then` just below them."""
    rounds = zip(*(hand.split() for hand in hands), strict=True)
    return [card for cards in rounds for card in cards] + then.split()


def shuffled_deck(options, chance):
    ranks, suits = options.get("ranks", 13), "CDHS"[: options.get("suits", 4)]
    cards = [card for card in DECK if DECK.index(card) % 13 < ranks and card[-1] in suits]
    return chance.sample(cards, len(cards))


def deck_of(env):
    """This round's deck, top first. No public interface tells it."""
    return [DECK[card] for card in env._state["deck"]]


def seat_rows(order, seats, values_of, width=1):
    """An observation's field with one row for each seat in `order`, padded to `seats` rows."""
    rows = np.zeros((seats, width))
    rows[: len(order)] = np.reshape([values_of(seat) for seat in order], (-1, width))
    return rows.ravel()


def snapshot(env):
    """All that a user can read from the environment, in a form that `==` compares."""
    return (
        env.state().tobytes(),
        env.view("all"),
        env.observe(env.agent_selection)["action_mask"].tobytes(),
        env.agent_selection,
        *map(dict, (env.rewards, env._cumulative_rewards, env.terminations, env.truncations)),
    )


def trace(env, seed=0):
    """Snapshots from here to the end of the game."""
    return [snapshot(env)] + [snapshot(env) for _ in moves(env, seed)]


def uniform_actions(masks, generator):
    return (generator.random(masks.shape) + masks).argmax(axis=1)


def batch_trace(batch, step, steps=60):
    """Every array of `step` and of the steps of uniform play after it, as bytes."""
    generator = np.random.default_rng(0)
    arrays = [array.tobytes() for array in step]
    for _ in range(steps):
        step = batch.step(uniform_actions(step.action_mask, generator))
        arrays += [array.tobytes() for array in step]
    return arrays
