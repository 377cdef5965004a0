"""Bad options, cards and actions are named, and change nothing."""

import dataclasses
import re
import tracemalloc

import numpy as np
import pytest
from playing import each_game, each_setup, moves, snapshot, started, trace

from jugurk.envs import agurk, jug

BAD_OPTIONS = {
    jug: {
        "players": [1, 6, 2.0, "2", True, None],
        "variant": ["Hide", None, 1],
        "tell": [-0.1, 1.1, float("nan"), "0.5", True],
        "max_cards": [0, 1.5],
        "wrong_caller_lays": [1, "false", None],
        "max_turns": [0, 1_000_001, None, float("inf")],
    },
    agurk: {
        "players": [0, 1, 9, "4", None],
        "cards": [2, 9, 7.0],
        "limit": [0, 1001],
        "rounds": [0, -1, "1"],
        "beat": ["lowest"],
        "may_duck": ["yes"],
        "ties": ["first", ["all"]],
        "elimination": [0],
        "reward": ["score"],
    },
}


@pytest.mark.parametrize(
    ("game", "name"), [(game, name) for game, names in BAD_OPTIONS.items() for name in names]
)
def test_a_bad_option_is_named(game, name):
    for value in BAD_OPTIONS[game][name]:
        for make in (game.Rules, game.env, game.batch):
            with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
                make(**{name: value})


@each_game
def test_an_unknown_option_is_answered_with_the_nearest(game):
    for make in (game.env, game.batch):
        with pytest.raises(ValueError, match="'player'; did you mean 'players'"):
            make(player=3)


def test_agurk_needs_enough_cards():
    assert (agurk.Rules(players=7).cards, agurk.Rules(players=8).cards) == (7, 6)
    with pytest.raises(ValueError, match=r"players \* cards"):
        agurk.Rules(players=8, cards=7)


@each_game
def test_rules_are_frozen(game):
    with pytest.raises(dataclasses.FrozenInstanceError):
        game.env().rules.players = 3


@each_game
@pytest.mark.parametrize("name", ["render_mode", "illegal", "reveal"])
def test_a_bad_setting_is_named(game, name):
    with pytest.raises(ValueError, match=f"^{name} must be one of .*'player_7'"):
        game.env(**{name: "player_7"})


@each_game
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("tables", value) for value in (0, 1_000_001, 10**12, 8.0)),
        *(("threads", value) for value in (0, 257, None)),
    ],
)
def test_a_batch_past_its_limits_is_refused_before_anything_is_allocated(game, name, value):
    tracemalloc.start()
    try:
        with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
            game.batch(**{"tables": 100_000, name: value})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000


@each_game
@pytest.mark.parametrize("seed", [-1, "1"])
def test_a_batchs_bad_seed_is_named(game, seed):
    with pytest.raises((TypeError, ValueError), match=r"^seed must"):
        game.batch(1, seed)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (jug, {"max_turns": 1_000_000, "max_cards": 10**30}),
        (agurk, {"players": 2, "cards": 3, "limit": 1000, "rounds": 10**30}),
    ],
)
def test_the_largest_options_play_to_a_termination(game, options):
    env = started(game, **options)
    for _ in moves(env):
        assert env.state() in env.state_space
    assert all(env.terminations.values())


@each_game
@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"options": {"deck": ["7C", "1H"]}}, "1H"),
        ({"options": {"deck": ["7C", ""]}}, "''"),
        ({"options": {"deck": [7]}}, "card 7"),
        ({"options": {"deck": ["10H", "7C", "th"]}}, "10H"),
        ({"options": {"deck": "7C 10H"}}, "deck"),
        ({"options": {"deck": {"7C", "10H"}}}, "deck"),
        ({"options": {"deck": ["7C"], "dealer": 4}}, "dealer"),
        ({"options": {"dealer": -1}}, "dealer"),
        ({"options": {"dealer": "player_0"}}, "dealer"),
        ({"options": ["7C"]}, "options"),
        ({"seed": -1, "options": {"deck": ["7C"]}}, "seed"),
        ({"seed": 1.5}, "seed"),
    ],
)
def test_a_bad_reset_is_named_and_changes_nothing(game, arguments, named):
    env, untouched = started(game), started(game)
    with pytest.raises((TypeError, ValueError), match=named):
        env.reset(**{"seed": 9} | arguments)
    assert snapshot(env) == snapshot(untouched)
    env.reset()
    untouched.reset()
    assert snapshot(env) == snapshot(untouched)


@each_setup
def test_every_illegal_action_is_refused_and_changes_nothing(game, options):
    env, untouched = started(game, **options), started(game, **options)
    for _, action in zip(range(25), moves(untouched), strict=False):
        mask = env.observe(env.agent_selection)["action_mask"]
        legal = re.escape(f"{action} ({env.action_names[action]})")
        for illegal in (*np.flatnonzero(mask == 0), -1, len(mask), 256 + action, 2**70):
            with pytest.raises(ValueError, match=f"^action {illegal} .*legal actions .*{legal}"):
                env.step(illegal)
        env.step(action)
        assert snapshot(env) == snapshot(untouched)


@each_game
@pytest.mark.parametrize("illegal", ["raise", "forfeit"])
def test_an_action_that_is_no_integer_is_refused(game, illegal):
    env = started(game, illegal=illegal)
    for action in (None, 1.0, "1", True, [1], np.array([1, 2])):
        with pytest.raises(TypeError, match=r"^action must"):
            env.step(action)
    assert trace(env) == trace(started(game))


@each_game
@pytest.mark.parametrize("convert", [np.int8, np.uint64, np.array])
def test_numpy_integers_are_actions(game, convert):
    env, plain = started(game), started(game)
    env.step(convert(next(moves(plain))))
    assert snapshot(env) == snapshot(plain)


@pytest.mark.parametrize(
    ("game", "options", "stake"), [(jug, {}, 1), (agurk, {}, 1), (agurk, {"reward": "points"}, 35)]
)
def test_a_forfeit_ends_the_game_against_that_seat(game, options, stake):
    env = started(game, dealer=0, players=3, illegal="forfeit", render_mode="ansi", **options)
    env.step(env.observe("player_1")["action_mask"].argmin())
    assert "player_1 forfeits" in env.render()
    results = {}
    for agent in env.agent_iter():
        seen, results[agent], terminated, truncated, _ = env.last()
        assert (terminated, truncated, seen["action_mask"].any()) == (True, False, False)
        env.step(None)
    assert results == {"player_0": stake / 2, "player_1": -stake, "player_2": stake / 2}


@each_game
def test_an_unknown_agent_is_named(game):
    env = started(game)
    for ask in (env.observe, env.view):
        with pytest.raises(ValueError, match="player_7"):
            ask("player_7")


@each_game
def test_use_before_reset_says_so(game):
    env, batch = game.env(render_mode="ansi"), game.batch(1)
    for use in (
        *(env.state, env.render, batch.state),
        *(lambda: env.step(0), lambda: env.observe("player_0"), lambda: batch.step([0])),
    ):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            use()


@each_game
def test_a_finished_game_takes_no_more_actions(game):
    env = started(game)
    final = trace(env)[-1]
    with pytest.raises(ValueError, match="None"):
        env.step(0)
    assert snapshot(env) == final
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        env.step(None)
