"""Worked examples of Agurk."""

import pytest
from playing import deck_dealing, legal_names, play, started

from jugurk.envs import agurk

TRADITIONAL = deck_dealing("7C 2C 4C", "10C 5D JD", "3H 6H 9H", "KS 4S 2S")
LEVEL = deck_dealing("2C 9C KC", "2D 9D KD", "2H 4H 5H")


def play_ranks(env, ranks):
    play(env, *(f"play {rank}" for rank in ranks.split()))


def test_the_traditional_example():
    env = started(agurk, deck=TRADITIONAL, cards=3)
    play_ranks(env, "7")
    assert legal_names(env) == ["play 10", "play J"]
    play_ranks(env, "10")
    assert legal_names(env) == ["play 3"]
    play_ranks(env, "3")
    assert legal_names(env) == ["play 4", "play K"]
    play_ranks(env, "K")
    assert env.agent_selection == "player_3"
    assert legal_names(env) == ["play 2", "play 4"]


@pytest.mark.parametrize(
    ("options", "legal"),
    [
        ({"beat": "highest"}, "K"),
        ({"may_duck": True}, "2 4 K"),
        ({"beat": "highest", "may_duck": True}, "2 K"),
    ],
)
def test_the_traditional_example_under_other_options(options, legal):
    env = started(agurk, deck=TRADITIONAL, cards=3, **options)
    play_ranks(env, "7 10 3")
    assert legal_names(env) == [f"play {rank}" for rank in legal.split()]


def test_the_lowest_suit_is_played_and_the_last_of_equals_leads():
    env = started(agurk, deck=deck_dealing("5S 5D 2C", "5H 9D KD"), players=2, cards=3)
    play_ranks(env, "5 5")
    assert env.view("public").last_trick == ("5D", "5H")
    assert env.agent_selection == "player_1"


@pytest.mark.parametrize(
    ("options", "scores", "rewards"),
    [
        # player_1 takes the last trick, so player_0 is the latest in playing order.
        ({}, (13, 0, 0), [-1, 0.5, 0.5]),
        ({"ties": "all"}, (13, 13, 0), [-0.5, -0.5, 1]),
        ({"reward": "points"}, (13, 0, 0), [-13, 6.5, 6.5]),
        ({"reward": "points", "ties": "all"}, (13, 13, 0), [-6.5, -6.5, 13]),
    ],
)
def test_equal_last_cards(options, scores, rewards):
    env = started(agurk, deck=LEVEL, players=3, cards=3, rounds=1, **options)
    play_ranks(env, "2 2 2 4 9 9")
    assert env.view("public").scores == scores
    assert list(env.rewards.values()) == rewards
    assert all(env.terminations.values())


@pytest.mark.parametrize(("limit", "over"), [(13, True), (14, False)])
def test_reaching_the_limit_exactly_ends_the_game(limit, over):
    env = started(agurk, deck=LEVEL, players=3, cards=3, limit=limit)
    play_ranks(env, "2 2 2 4 9 9")
    assert env.terminations["player_0"] is over


def test_an_eliminated_seat_neither_deals_nor_plays_but_stays_an_agent():
    env = started(agurk, deck=LEVEL, players=3, cards=3, limit=13, elimination=True)
    play_ranks(env, "2 2 2 4 9 9")
    view = env.view("all")
    assert (view.dealer, view.to_act, view.hand_sizes) == (1, 2, (0, 3, 3))
    assert "player_0" in env.agents
