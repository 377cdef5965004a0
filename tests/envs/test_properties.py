"""What must hold at every step, under any options."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import deck_of, is_over, moves, started
from referee import DECK

from jugurk.envs import agurk, jug

seeds = st.integers(0, 2**64)
decks = st.lists(st.sampled_from(DECK), unique=True)
jug_options = st.fixed_dictionaries(
    {
        "players": st.integers(2, 5),
        "variant": st.sampled_from(["several", "hide"]),
        "tell": st.floats(0, 1),
        "max_cards": st.none() | st.integers(1, 60),
        "wrong_caller_lays": st.booleans(),
        "max_turns": st.integers(1, 60),
    }
)
agurk_options = st.fixed_dictionaries(
    {
        "players": st.integers(2, 8),
        "cards": st.integers(3, 8),
        "limit": st.integers(1, 25),
        "rounds": st.none() | st.integers(1, 5),
        "beat": st.sampled_from(["previous", "highest"]),
        "may_duck": st.booleans(),
        "ties": st.sampled_from(["last", "all"]),
        "elimination": st.booleans(),
        "reward": st.sampled_from(["win", "points"]),
    }
).filter(lambda options: options["players"] * options["cards"] <= 52)


def checked_views(env, seed, most_steps):
    """Play a game, checking what both games share, and yield all its cards at each step."""
    for _ in itertools.islice(moves(env, seed), most_steps):
        assert sum(env.rewards.values()) == pytest.approx(0, abs=1e-9)
        seen = env.observe(env.agent_selection)
        assert seen in env.observation_space(env.agent_selection)
        assert seen["action_mask"].any() != is_over(env)
        assert env.state() in env.state_space  # which holds every seat's observation
        yield env.view("all")
    assert is_over(env)


@given(jug_options, seeds, decks)
def test_jug_keeps_its_cards_and_its_spaces_and_ends(options, seed, deck):
    env = started(jug, seed, deck, **options)
    deck = deck_of(env)
    for view in checked_views(env, seed, most_steps=(3 + 51 + 2) * options["max_turns"]):
        stock = deck[52 - view.stock :]
        cards = itertools.chain(*view.hands, view.pile_cards, view.hidden, [view.face_up], stock)
        assert sorted(cards) == sorted(DECK)


@given(agurk_options, seeds, decks)
def test_agurk_keeps_its_cards_and_its_spaces_and_ends(options, seed, deck):
    env = started(agurk, seed, deck, **options)
    players, cards = options["players"], options["cards"]
    most_rounds = players * options["limit"]
    for view in checked_views(env, seed, most_steps=most_rounds * players * cards):
        deck = deck_of(env)
        for seat in itertools.compress(range(players), view.playing):
            dealt = deck[(seat - view.dealer - 1) % players : players * cards : players]
            assert sorted(view.hands[seat] + view.played[seat]) == sorted(dealt)
