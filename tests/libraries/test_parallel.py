"""PettingZoo's parallel API."""

import numpy as np
import pettingzoo
import pytest
from gym_helpers import Fixed
from pettingzoo.test import parallel_api_test, parallel_seed_test

from jugurk.envs import agurk, jug

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
tables = pytest.mark.parametrize(
    ("game", "options"),
    [
        (jug, {"players": 3, "max_turns": 8}),
        (jug, {"variant": "hide"}),
        (agurk, {"elimination": True, "reward": "points", "limit": 12}),
    ],
    ids=["jug-three", "jug-hide", "agurk"],
)


def make(game, **settings):
    return pettingzoo.make("parallel", f"jugurk/{game.Rules.game}-v0", **settings)


def choice(seen):
    return Fixed().actions(seen["observation"][None], seen["action_mask"][None])[0]


@tables
def test_pettingzoos_own_tests_pass(game, options):
    parallel_api_test(make(game, **options), num_cycles=100)
    parallel_seed_test(lambda: make(game, illegal="forfeit", **options), num_cycles=20)


@tables
def test_it_plays_the_game_that_the_aec_environment_plays(game, options):
    parallel, aec = make(game, **options), game.env(**options)
    observations, infos = parallel.reset(seed=3)
    aec.reset(seed=3)
    while parallel.agents:
        for seat, seen in observations.items():
            expected = aec.observe(seat)
            assert infos[seat] == {"acting": seat == aec.agent_selection}
            assert seen in parallel.observation_space(seat)
            np.testing.assert_array_equal(seen["observation"], expected["observation"])
            legal = np.flatnonzero(expected["action_mask"]) if infos[seat]["acting"] else [0]
            np.testing.assert_array_equal(np.flatnonzero(seen["action_mask"]), legal)
        actions = {seat: choice(seen) for seat, seen in observations.items()}
        aec.step(actions[aec.agent_selection])
        observations, *results, infos = parallel.step(actions)
        assert results == [aec.rewards, aec.terminations, aec.truncations]
    assert all(aec.terminations.values()) or all(aec.truncations.values())
    assert not any(info["acting"] for info in infos.values())
