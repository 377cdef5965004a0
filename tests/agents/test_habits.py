"""The heuristics and styles do what their descriptions say."""

import numpy as np
import pytest
from playing import deck_dealing, play, started
from situations import chances, positions

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

ANSWERS = {"accept", "JUG", "FLERE KORT"}


def hearts(first="2C 3C 4C 5C 6H", second="2D 3D 4D 5D 7H", moves="", **options):
    env = started(jug, deck=deck_dealing(first, second, then="AH 8S 9S 10S"), **options)
    play(env, *filter(None, moves.split(", ")))
    return env


def turn_of(name, env):
    """Let the agent take its turn, and return its draws and its lay."""
    seat, agent = env.agent_selection, agents.make(name, env.rules, 0)
    while env.agent_selection == seat:
        env.step(agent.act(env.observe(seat)))
    return env.view(seat).draws[0], env.view(seat).lay


def test_jug_heuristic_keeps_its_one_card_of_the_suit():
    assert set(chances("heuristic", hearts())) == {"pick 2C", "pick 3C", "pick 4C", "pick 5C"}
    assert set(chances("heuristic", hearts(moves="pick 2C, pick 3C, pick 4C, pick 5C"))) == {
        "say 6"
    }


def test_jug_heuristic_draws_for_the_suit():
    assert chances("heuristic", hearts("2C 3C 4C 5C 6C")) == {"draw": 1}


def test_jug_heuristic_mixes_its_lays_and_answers():
    assert {"pick 2C", "pick 5H"} <= set(chances("heuristic", hearts("2C 3C 4C 5H 6H")))
    assert {"pick 3C", "say 6"} <= set(chances("heuristic", hearts(moves="pick 2C")))
    assert set(chances("heuristic", hearts(moves="pick 2C, say 9"))) == ANSWERS


@pytest.mark.parametrize("rank", ["7", "A"])
def test_jug_heuristic_calls_what_it_knows_to_be_false(rank):
    moves = f"pick 2C, say {rank}"
    assert "accept" not in chances("heuristic", hearts(moves=moves))
    assert chances("heuristic", hearts(moves=moves, tell=1.0)) == {"JUG": 1}
    assert chances("heuristic", hearts(moves=moves, variant="hide")) == {"JUG": 1}


def test_jug_heuristic_reads_tells_and_emptied_hands():
    told = hearts(moves="pick 2C, pick 3C, say 9", tell=1.0)
    emptied = hearts(moves="pick 2C, pick 3C, pick 4C, pick 5C, pick 6H, say 6", tell=0.0)
    assert chances("heuristic", told) == chances("heuristic", emptied) == {"FLERE KORT": 1}


@pytest.mark.parametrize(
    ("name", "hand", "draws", "size", "is_false"),
    [
        ("honest", "2C 3C 4C 5C 6H", 0, 1, False),
        ("honest", "2C 3C 4C 5C 6C", 3, 1, True),
        ("liar", "2C 3C 4C 5C 6H", 0, 1, True),
        ("liar", "2H 3H 4H 5H 6H", 0, 1, True),
        ("dumper", "2C 3C 4C 5C 6H", 0, 4, True),
        ("dumper", "2C 3C 4C 5C 6C", 3, 7, True),
    ],
)
def test_laying_styles(name, hand, draws, size, is_false):
    drawn, lay = turn_of(name, hearts(hand))
    assert (drawn, len(lay.cards), lay.is_false) == (draws, size, is_false)


@pytest.mark.parametrize(
    ("name", "options", "action"),
    [
        ("never-calls", {}, 66),
        ("calls-jug", {}, 67),
        ("calls-extra", {}, 68),
        ("calls-extra", {"variant": "hide"}, 68),
        ("calls-extra", {"max_cards": 1}, 66),
    ],
)
def test_answering_styles(name, options, action):
    rules = jug.Rules(**options)
    _, observations, masks = positions(rules, rows=200)
    actions = agents.make(name, rules).sample(observations, masks)
    assert set(actions[masks[:, 66] == 1]) == {action}


@pytest.mark.parametrize(
    ("name", "hand", "card"),
    [
        ("highest", "2C 6C 8C 10C AC", "A"),
        ("lowest", "2C 6C 8C 10C AC", "6"),
        ("saver", "2C 6C 8C 10C AC", "6"),
        ("saver", "6C 8C 9C 10C AC", "8"),
        ("saver", "2C 6C KC", "K"),
        ("heuristic", "2C 6C 8C 10C AC", "6"),
        ("heuristic", "6C 8C 9C 10C AC", "8"),
        ("heuristic", "2C 6C 8C 10C KC", "10"),
        ("heuristic", "2C 6C KC", "K"),
        ("heuristic", "2C 6C AC", "6"),
    ],
)
def test_agurk_agents_following_a_five(name, hand, card):
    cards = len(hand.split())
    others = [" ".join(rank + suit for rank in "53479"[:cards]) for suit in "DH"]
    env = started(agurk, deck=deck_dealing(others[0], hand, others[1]), players=3, cards=cards)
    play(env, "play 5")
    assert chances(name, env) == {f"play {card}": 1}


@pytest.mark.parametrize(("gone", "card"), [("A", "6"), ("Q", "K")])
def test_agurk_heuristic_keeps_a_king_once_the_aces_are_gone(gone, card):
    hands = [f"{gone}C 2D 3D 4D", f"{gone}D 2C 6C KC", f"{gone}H 2H 3H 4H", f"{gone}S 5S 3S 4S"]
    env = started(agurk, deck=deck_dealing(*hands), cards=4)
    play(env, *[f"play {gone}"] * 4, "play 3", "play 3")
    assert chances("heuristic", env) == {f"play {card}": 1}


@pytest.mark.parametrize("rules", [jug.Rules(), agurk.Rules(), agurk.Rules(players=2)], ids=repr)
def test_the_heuristic_beats_every_style(rules):
    styles = set(agents.names(rules)) - {"heuristic", "search", "trained", "trained-v0"}
    lows = {style: play_match("heuristic", style, rules, 2000).interval[0] for style in styles}
    assert np.min(list(lows.values())) > 0, lows
