"""A copy made in mid-game plays on identically, here and in other processes."""

import copy
import itertools
import multiprocessing
import pickle

import pytest
from playing import SETUPS, batch_trace, each_setup, moves, snapshot, started, trace


def env_in_mid_game(game, options):
    env = started(game, seed=1, **options)
    list(itertools.islice(moves(env), 7))
    return env


def batch_in_mid_game(game, options):
    batch = game.batch(70, seed=1, threads=2, **options)
    step = batch.reset()
    batch_trace(batch, step, steps=7)
    return batch, step


@each_setup
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_a_copy_plays_on_identically_and_apart(game, options, clone):
    env, batch = env_in_mid_game(game, options), batch_in_mid_game(game, options)
    before, twin = snapshot(env), clone(env)
    ahead = trace(twin)
    assert snapshot(env) == before
    assert trace(env) == ahead
    env.reset()
    twin.reset()
    assert snapshot(env) == snapshot(twin)
    assert batch_trace(*clone(batch)) == batch_trace(*batch)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_plays_on_identically(method):
    envs = [env_in_mid_game(*setup) for setup in SETUPS.values()]
    # These have used the thread pool, whose threads a forked child does not get.
    batches = [batch_in_mid_game(*setup) for setup in SETUPS.values()]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(trace, envs).get(120) == list(map(trace, envs))
        ahead = pool.starmap_async(batch_trace, batches).get(120)
    assert ahead == list(itertools.starmap(batch_trace, batches))
