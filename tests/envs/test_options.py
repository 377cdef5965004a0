"""Every option changes play, and lasts."""

import dataclasses

import numpy as np
import pytest
from playing import each_game, each_setup, started, trace, uniform_actions

from jugurk.envs import agurk, jug

CHANGES = {
    jug: {
        "players": 3,
        "variant": "hide",
        "tell": 0.9,
        "max_cards": 2,
        "wrong_caller_lays": True,
        "max_turns": 3,
    },
    agurk: {
        "players": 3,
        "cards": 5,
        "limit": 5,
        "rounds": 1,
        "beat": "highest",
        "may_duck": True,
        "ties": "all",
        "elimination": True,
        "reward": "points",
    },
}


def course_of_play(game, **options):
    """Masks, seats, rewards, flags and tells: no observation, as that includes the options."""
    batch, generator = game.batch(16, seed=1, **options), np.random.default_rng(0)
    # Past the first game, so that an option lost in dealing again would show.
    batch.reset()
    step, course = batch.reset(), []
    for _ in range(200):
        step = batch.step(uniform_actions(step.action_mask, generator))
        tells = step.observation[:, game.layout.get("shows_tell", slice(0))]
        course += [array.tobytes() for array in (*step[1:], tells)]
    return course


@each_game
def test_every_option_changes_play_and_the_observation(game):
    default = course_of_play(game), started(game).observe("player_0")["observation"]
    # Jug's options for small games are not observed; the referee checks their play.
    for field in (each for each in dataclasses.fields(game.Rules) if not each.metadata["added"]):
        change = {field.name: CHANGES[game][field.name]}
        assert course_of_play(game, **change) != default[0], change
        assert (started(game, **change).observe("player_0")["observation"] != default[1]).any()


@each_setup
def test_a_reset_keeps_the_options_and_ignores_other_keys(game, options):
    env = started(game, **options)
    first = trace(env)
    env.reset(seed=0, options={"players": 4, "colour": "red"})
    assert trace(env) == first
    assert env.rules == game.Rules(**options)


@pytest.mark.parametrize(
    ("rules", "defaults"),
    [
        (jug.Rules(), (2, "several", 0.25, None, False, 200, 5, 13, 4, 3)),
        (agurk.Rules(), (4, 7, 21, None, "previous", False, "last", False, "win")),
    ],
)
def test_the_defaults(rules, defaults):
    assert dataclasses.astuple(rules) == defaults
