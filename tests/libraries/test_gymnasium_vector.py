"""The native vector environment, and its agreement with the other interfaces."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gym_helpers import IDS, Fixed, flat, make, make_vec, play_out
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from jugurk.envs import agurk, jug

games = pytest.mark.parametrize("game", IDS)
SHORT = {"jug": {"max_turns": 6}, "agurk": {"rounds": 1, "cards": 3}}
TABLES = [
    ("jug", {}),
    ("jug", {"players": 3, "max_cards": 2, "max_turns": 30}),
    ("jug", {"variant": "hide", "max_turns": 60}),
    ("agurk", {}),
    ("agurk", {"reward": "points", "ties": "all"}),
    ("agurk", {"elimination": True, "players": 3}),
    ("agurk", {"elimination": True, "reward": "points", "limit": 12}),
]


def run(envs, start, steps):
    """`start`, then the results of `steps` steps."""
    results = [start]
    for _ in range(steps):
        observations, *_, infos = results[-1]
        results.append(envs.step(Fixed().actions(flat(observations), infos["action_mask"])))
    return results


def aec_totals(module, options, seed):
    env = module.env(**options)
    env.reset(seed=seed)
    totals = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        totals[agent] += reward
        row = seen["observation"][None], seen["action_mask"][None]
        env.step(None if terminated or truncated else Fixed().actions(*row)[0])
    return list(totals.values())


def batch_totals(module, options, tables, seed):
    batch = module.batch(tables=tables, seed=seed, **options)
    step = batch.reset()
    totals, playing = np.zeros(step.rewards.shape), np.ones(tables, bool)
    while playing.any():
        step = batch.step(Fixed().actions(step.observation, step.action_mask))
        totals[playing] += step.rewards[playing]
        playing &= ~(step.terminated | step.truncated)
    return totals


def vector_totals(envs, seed):
    result = envs.reset(seed=seed)
    totals, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        _, rewards, terminated, truncated, _ = result = run(envs, result, 1)[-1]
        totals[playing] += rewards[playing]
        playing &= ~(terminated | truncated)
    return totals


@pytest.mark.parametrize(("game", "options"), TABLES, ids=str)
def test_each_seats_total_is_the_same_through_every_interface(game, options):
    module = {"jug": jug, "agurk": agurk}[game]
    expected = batch_totals(module, options, 16, seed=4)
    assert expected.any()
    np.testing.assert_allclose(aec_totals(module, options, seed=4), expected[0], atol=1e-4)
    for seat in range(expected.shape[1]):
        settings = {"opponents": Fixed(), "seat": seat, **options}
        single = sum(step[1] for step in play_out(make(game, **settings), seed=4)[1:])
        assert single == pytest.approx(expected[0, seat], abs=1e-4)
        totals = vector_totals(make_vec(game, 16, **settings), seed=4)
        np.testing.assert_allclose(totals, expected[:, seat], atol=1e-4)


@games
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_episode_steps": 1, "disable_env_checker": True},
        {"max_episode_steps": 7, "history": 5, "series": 3},
        {"max_episode_steps": -1, "encoding": "symmetric"},
    ],
    ids=str,
)
def test_one_table_equals_gymnasiums_own_vector_environment(game, mode, settings):
    settings = settings | SHORT[game]
    native = gymnasium.make_vec(make_vec(game, 1, autoreset_mode=mode, **settings).spec)
    sync = make_vec(
        game, 1, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings
    )
    assert type(native).__name__ == "SeatVectorEnv"
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    ours, theirs = (run(envs, envs.reset(seed=2), 60) for envs in (native, sync))
    assert sum((step[2] | step[3]).item() for step in ours[1:]) > 2
    assert data_equivalence(ours, theirs, exact=True)


@games
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_many_tables_work_under_the_statistics_wrapper(game, mode):
    envs = make_vec(game, 32, ["random", "heuristic"], autoreset_mode=mode, **SHORT[game])
    recorder = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    results = run(recorder, recorder.reset(seed=0), 30)
    for observations, rewards, terminated, truncated, infos in results[1:]:
        over = terminated | truncated
        assert observations in envs.observation_space
        assert infos["action_mask"].any(axis=1).all()
        assert not infos["forfeited"].any()
        if over.any():
            np.testing.assert_array_equal(infos["episode"]["r"], rewards)
        if over.any() and mode == "SameStep":
            assert [seen is not None for seen in infos["final_obs"]] == over.tolist()
    np.testing.assert_array_equal(envs.action_masks(), infos["action_mask"])
    assert recorder.episode_count > 32


@games
def test_only_the_tables_with_illegal_actions_forfeit(game):
    envs = make_vec(game, 4, seat=0)
    masks = envs.reset(seed=0)[1]["action_mask"]
    actions = [masks[0].argmax(), masks[1].argmin(), -1, 1000]
    _, rewards, terminated, _, infos = envs.step(actions)
    assert rewards.tolist() == [0, -1, -1, -1]
    assert terminated.tolist() == infos["forfeited"].tolist() == [False, True, True, True]


@games
def test_a_refused_step_changes_no_table_and_copies_play_on_identically(game):
    envs = make_vec(game, 8, "heuristic", illegal="raise", autoreset_mode="SameStep")
    last = run(envs, envs.reset(seed=0), 3)[-1]
    copies = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    actions = envs.action_masks().argmax(axis=1)
    with pytest.raises(TypeError, match="whole numbers"):
        envs.step(actions.astype(float))
    with pytest.raises(ValueError, match="shape"):
        envs.step(actions[1:])
    actions[5] = envs.action_masks()[5].argmin()
    with pytest.raises(ValueError, match="table 5"):
        envs.step(actions)
    expected = run(envs, last, 30)
    assert all(data_equivalence(run(each, last, 30), expected, exact=True) for each in copies)


def test_without_autoreset_a_mask_resets_some_tables_and_leaves_the_others():
    envs = make_vec("agurk", 2, Fixed(), seat=0, autoreset_mode=AutoresetMode.DISABLED)
    start = envs.reset(seed=0)
    untouched = run(copy.deepcopy(envs), start, 9)
    envs.step([-1, Fixed().actions(start[0], start[1]["action_mask"])[1]])
    with pytest.raises(RuntimeError, match="table 0"):
        envs.step([0, 0])
    restart = envs.reset(seed=7, options={"reset_mask": np.array([True, False])})
    np.testing.assert_array_equal(restart[0][0], make("agurk", seat=0).reset(seed=7)[0])
    np.testing.assert_array_equal(run(envs, restart, 8)[-1][0][1], untouched[-1][0][1])


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_worker_processes_play_the_same_games(context):
    sync = make_vec("jug", 1, vectorization_mode="sync")
    workers = make_vec("jug", 1, vectorization_mode="async", vector_kwargs={"context": context})
    runs = [run(envs, envs.reset(seed=0), 20) for envs in (sync, workers)]
    workers.close()
    assert data_equivalence(*runs, exact=True)


@games
def test_render_gives_a_frame_for_each_table(game):
    envs = make_vec(game, 2, render_mode="rgb_array", reveal="all")
    envs.reset(seed=0)
    first, second = envs.render()
    assert first.shape == second.shape
    assert (first != second).any()


@pytest.mark.parametrize(
    "setting",
    [{"num_envs": 0}, {"num_envs": 10**9}, {"autoreset_mode": "x"}, {"max_episode_steps": 0}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        gymnasium.make_vec(IDS["jug"], **setting)
