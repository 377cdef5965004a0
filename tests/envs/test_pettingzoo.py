"""PettingZoo's own tests and conventions."""

import re

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from pettingzoo.utils.wrappers import OrderEnforcingWrapper
from playing import GAMES, each_game, each_setup, moves, started, trace
from referee import DECK

from jugurk.envs import agurk, jug

# PettingZoo exempts its own masked games from these two warnings by name.
pytestmark = [
    pytest.mark.filterwarnings("ignore:Observation is not a NumPy array"),
    pytest.mark.filterwarnings("ignore:Observation space for each agent probably"),
]


@each_setup
def test_api(game, options):
    api_test(game.env(**options), num_cycles=200)


@each_setup
def test_seed(game, options):
    seed_test(lambda: game.env(**options))


@each_setup
def test_state(game, options):
    def unmasked():
        return game.env(illegal="forfeit", **options)

    state_test(unmasked(), turn_based_aec_to_parallel(unmasked()))


@each_game
def test_render(game):
    render_test(game.env)


@pytest.mark.parametrize("name", GAMES)
def test_make_builds_the_same_environment(name):
    env = pettingzoo.make("aec", f"jugurk/{name}-v0", players=3)
    env.reset(seed=1)
    assert trace(env.unwrapped) == trace(started(GAMES[name], seed=1, players=3))


@each_game
def test_returned_arrays_are_the_callers_own(game):
    env, untouched = started(game), started(game)
    seen = env.observe(env.agent_selection)
    for array in (*seen.values(), env.state()):
        array.fill(1)
    assert trace(env) == trace(untouched)
    assert (seen["observation"] == 1).all()


@each_game
def test_the_layout_tiles_the_observation_whatever_the_options(game):
    places = np.concatenate([np.r_[place] for place in game.layout.values()])
    for players in (2, 5):
        observation = started(game, players=players).observe("player_0")["observation"]
        assert places.tolist() == list(range(len(observation)))


@each_setup
def test_infos_stay_empty(game, options):
    env = started(game, **options)
    assert not any(any(env.infos.values()) for _ in moves(env))


def test_the_state_shows_other_hands_and_the_order_of_the_stock():
    def state(game, deck):
        return started(game, deck=deck).state().tobytes()

    for game, one, other in [(jug, 1, 30), (jug, 30, 31), (agurk, 3, 50)]:
        deck = list(DECK)
        deck[one], deck[other] = deck[other], deck[one]
        assert state(game, deck) != state(game, DECK)


def test_calls_out_of_order_give_the_errors_of_pettingzoos_own_environments():
    def loop_without_step(env):
        env.reset()
        list(env.agent_iter())

    calls = [
        *(
            lambda env, name=name: getattr(env, name)()
            for name in ("last", "agent_iter", "state", "render")
        ),
        lambda env: env.step(0),
        lambda env: env.observe("player_0"),
        lambda env: env.rewards,
        loop_without_step,
    ]
    for call in calls:
        with pytest.raises((AssertionError, AttributeError)) as usual:
            call(OrderEnforcingWrapper(jug.env()))
        with pytest.raises(usual.type, match=re.escape(str(usual.value))):
            call(jug.env())


@each_game
def test_any_game_of_a_batch_can_be_dealt(game):
    batch, env = game.batch(4, seed=3), game.env()
    batch.reset()
    wanted = batch.reset().observation[2]
    env.reset(seed=3, options={"table": 2, "number": 1})
    assert np.array_equal(env.last()[0]["observation"], wanted)
