"""A sampled state fits the observation that it came from, and the rest of it varies."""

import random

import numpy as np
import pytest
from playing import deck_dealing, each_game, play, random_options, started
from situations import positions

from jugurk.envs import agurk, jug
from jugurk.envs.agurk.sample import sample as sample_agurk
from jugurk.envs.core.cards import ALL_CARDS, card_names
from jugurk.envs.core.tables import Tables
from jugurk.envs.jug.sample import sample as sample_jug

SAMPLERS = {jug: sample_jug, agurk: sample_agurk}


def sampled(game, rules, observations):
    tables = Tables(rules, len(observations))
    for row, seen in enumerate(game.GAME.records(observations)):
        assert SAMPLERS[game](seen, np.uint64(row), tables.states[row])
    return tables


def samples_of(game, env, count=300):
    observation = env.observe(env.agent_selection)["observation"]
    return sampled(game, env.rules, np.tile(observation, (count, 1))).states


@each_game
@pytest.mark.parametrize("seed", range(25))
def test_a_sample_gives_back_the_observation_and_the_mask(game, seed):
    rules = game.Rules(**random_options(game, random.Random(seed)))
    _, observations, masks = positions(rules, rows=300, seed=seed)
    tables = sampled(game, rules, observations)
    again, masks_again = tables.observe(tables.all_rows)
    np.testing.assert_array_equal(again, observations)
    np.testing.assert_array_equal(masks_again, masks)


@pytest.mark.parametrize("variant", ["several", "hide"])
@pytest.mark.parametrize("players", [2, 5])
def test_every_card_of_jug_is_in_exactly_one_place(players, variant):
    rules = jug.Rules(players=players, variant=variant)
    for state in sampled(jug, rules, positions(rules, rows=300, steps=200)[1]).states:
        singles = [state["face_up"], *state["deck"][state["dealt"] :]]
        places = [*state["hands"], *state["on_pile"], *state["hidden"]]
        places = [*map(int, places), *(1 << int(card) for card in singles)]
        assert sum(places) == ALL_CARDS
        assert sum(cards.bit_count() for cards in places) == 52


@pytest.mark.parametrize("options", [{}, {"players": 7}, {"players": 8, "beat": "highest"}])
def test_agurk_hands_keep_within_their_bounds_and_the_trick_keeps_its_top(options):
    rules = agurk.Rules(**options)
    true, observations, _ = positions(rules, rows=500)
    states = sampled(agurk, rules, observations).states
    assert (states["ceiling"] < 12).any()
    assert ((states["top_seat"] + true["seat"]) % rules.players == true["top_seat"]).all()
    for state in states:
        places = [*map(int, state["hands"]), *map(int, state["played"])]
        assert sum(places).bit_count() == rules.players * rules.cards
        for seat in range(rules.players):
            ranks = [card % 13 for card in range(52) if places[seat] >> card & 1]
            assert state["floor"][seat] <= min(ranks) <= max(ranks) <= state["ceiling"][seat]


def test_a_forced_low_card_leaves_just_the_ranks_between():
    deck = deck_dealing("9C 2C 2D", "5C 6C 8C")
    env = started(agurk, deck=deck, players=2, cards=3)
    play(env, "play 9", "play 5")
    hands = samples_of(agurk, env)["hands"][:, 1]
    assert {name[0] for hand in hands for name in card_names(hand)} == set("5678")


def jug_table(**options):
    deck = deck_dealing("2C 3C 4C 5C 6H", "2D 3D 4D 5D 7H", then="AH")
    return started(jug, deck=deck, **options)


def test_cards_seen_going_to_a_seat_stay_there():
    env = jug_table()
    play(env, "pick 6H", "say 6", "JUG")
    hands = [card_names(hand) for hand in samples_of(jug, env)["hands"][:, 1]]
    assert all("6H" in hand for hand in hands)
    assert len(set(hands)) > 250


@pytest.mark.parametrize(
    ("options", "picks", "sizes"),
    [
        ({"tell": 1.0}, "2C 3C", {2, 3, 4}),
        ({"tell": 1.0}, "2C", {1}),
        ({"tell": 0.0}, "2C", {1, 2, 3, 4}),
        ({"tell": 0.0, "max_cards": 2}, "2C", {1, 2}),
        ({"tell": 0.0}, "2C 3C 4C 5C 6H", {5}),
    ],
)
def test_the_size_of_a_lay_respects_the_tell(options, picks, sizes):
    env = jug_table(**options)
    play(env, *(f"pick {card}" for card in picks.split()), "say 9")
    assert {int(lay).bit_count() for lay in samples_of(jug, env)["lay"]} == sizes


@pytest.mark.parametrize(("rank", "may_be_true"), [("9", True), ("7", False), ("A", False)])
def test_a_claim_is_true_in_some_samples_unless_we_know_better(rank, may_be_true):
    env = jug_table()
    play(env, "pick 2C", f"say {rank}")
    truths = {card_names(first) == (f"{rank}H",) for first in samples_of(jug, env)["lay_first"]}
    assert truths == {False, may_be_true}
