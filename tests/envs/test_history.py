"""Events give perfect recall, and the arrays hold the same events in every interface."""

import copy
import dataclasses
import random

import numpy as np
import pytest
from playing import (
    deck_dealing,
    each_game,
    each_setup,
    moves,
    play,
    random_options,
    started,
    uniform_actions,
)
from recalling import recalled_observation

from jugurk.envs import agurk, jug


@each_game
def test_a_seats_observation_can_be_rebuilt_from_its_events_alone(game):
    for seed in range(40):
        chance = random.Random(seed)
        env = started(game, seed, **random_options(game, chance))
        for _ in moves(env, seed):
            agent = chance.choice(env.agents)
            rebuilt = recalled_observation(env.rules, env.events(agent), env.agents.index(agent))
            seen = env.observe(agent)["observation"]
            for name, place in game.layout.items():
                assert np.abs(seen[place] - np.ravel(rebuilt[name])).max() < 1e-6, (seed, name)


def test_each_observer_is_told_its_own_story():
    deck = deck_dealing("7H 2C 3C 4C 5C", "2D 3D 4D 5D 6D", then="KH AS")
    env = started(jug, deck=deck, tell=0)
    play(env, "draw", "pick 7H", "pick 2C", "say 9", "accept", "pick 2D", "say 3", "JUG")
    assert list(map(str, env.events("player_0"))) == [
        "player_1 deals, and KH is face up.",
        "player_0 is dealt 2C 3C 4C 5C 7H.",
        "player_0 draws AS.",
        "player_0 picks 7H.",
        "player_0 picks 2C.",
        "player_0 says 9 of hearts. [SEVERAL: 7H 2C]",
        "player_1 accepts. That was 2 cards.",
        "player_1 says 3 of hearts.",
        "player_0 calls JUG: right. Turned up: 2D.",
        "player_1 takes 3 cards.",
    ]
    assert env.events("player_1")[-1].cards == ("2C", "2D", "7H")
    kinds = ["deal", "draw", "lay", "answer", "lay", "answer", "take"]
    assert [event.kind for event in env.events("public")] == kinds
    assert [event.lie for event in env.events("all") if event.kind == "lay"] == [False, True]
    with pytest.raises(dataclasses.FrozenInstanceError):
        env.events("all")[0].seat = 0


def test_only_the_layer_can_tell_its_lays_apart():
    def events_after(*names):
        env = started(
            jug, deck=deck_dealing("7H 2C 3C 4C 5C", "2D 3D 4D 5D 6D", then="KH"), tell=0, history=8
        )
        play(env, *names, "say 7")
        return [(env.events(each), env.observe(each)["history"].tobytes()) for each in env.agents]

    lays = [
        ["pick 7H"],
        ["pick 2C"],
        ["pick 2C", "pick 3C", "pick 4C"],
        ["pick 2C", "pick 4C", "pick 3C"],
    ]
    layers, others = zip(*(events_after(*lay) for lay in lays), strict=True)
    assert [len(set(part)) for part in zip(*layers, strict=True)] == [4, 4]
    assert len(set(others)) == 1


def test_a_round_of_agurk_is_told_to_its_end():
    env = started(agurk, deck=deck_dealing("2C 5C KC", "3D 4D 9D"), players=2, cards=3, limit=10)
    play(env, "play 5", "play 9", "play 3", "play K")
    assert list(map(str, env.events("public")))[3:] == [
        "player_1 takes the trick with 9D.",
        "player_1 plays 3D.",
        "player_0 plays KC.",
        "player_0 takes the trick with KC.",
        "player_0 shows 2C.",
        "player_1 shows 4D.",
        "player_1 gets 4 points and has 4.",
        "player_0 deals round 2.",
    ]


@each_game
def test_a_forfeit_is_told(game):
    env = started(game, illegal="forfeit", history=2)
    env.step(-1)
    assert (env.events("public")[-1].kind, env.events("public")[-1].seat) == ("forfeit", 0)
    assert (
        env.observe("player_1")["history"][-1, game.event_layout["kind"]]
        == game.event_kinds["forfeit"]
    )


@each_setup
def test_the_array_holds_the_latest_events_with_seats_counted_from_the_observer(game, options):
    env = started(game, history=12, **options)
    for _ in moves(env):
        for me, agent in enumerate(env.agents):
            seen, events = env.observe(agent), env.events(agent)[-12:]
            assert env.observation_space(agent).contains(seen)
            assert not seen["history"][: 12 - len(events)].any()
            rows = seen["history"][
                12 - len(events) :, [game.event_layout["kind"], game.event_layout["seat"]]
            ]
            assert rows.tolist() == [
                [game.event_kinds[event.kind], (event.seat - me) % len(env.agents)]
                for event in events
            ]


@each_setup
@pytest.mark.parametrize("length", [1, 16])
def test_the_batch_keeps_the_history_that_one_table_does(game, options, length):
    batch, env = (
        game.batch(3, seed=5, threads=2, history=length, **options),
        game.env(history=length, **options),
    )
    step, generator, games = batch.reset(), np.random.default_rng(0), 0
    env.reset(seed=5, options={"table": 2})
    while games < 2:
        assert step.game[2] == games
        assert np.array_equal(step.history[2], env.observe(env.agent_selection)["history"])
        actions = uniform_actions(step.action_mask, generator)
        step = batch.step(actions)
        env.step(actions[2])
        if step.terminated[2] or step.truncated[2]:
            assert np.array_equal(
                step.final_history[2], [env.observe(each)["history"] for each in env.agents]
            )
            env.reset()
            games += 1


@each_game
def test_a_copy_has_a_story_of_its_own(game):
    env = started(game)
    before, twin = env.events("all"), copy.deepcopy(env)
    assert list(moves(twin))
    assert env.events("all") == before == twin.events("all")[: len(before)] != twin.events("all")


@each_game
def test_too_much_history_is_refused_before_it_is_allocated(game):
    with pytest.raises(ValueError, match="history must be from 0 to 4,096"):
        game.env(history=10**9)
    with pytest.raises(ValueError, match=r"needs \d+ GiB, and the limit is 8 GiB"):
        game.batch(1_000_000, history=4096)
