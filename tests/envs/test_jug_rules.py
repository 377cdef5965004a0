"""Worked examples of Jug."""

import numpy as np
import pytest
from playing import deck_dealing, legal_names, play, started
from referee import DRAW, SAY

from jugurk.envs import jug

DECK = deck_dealing("7H 8H 2C 3C 4C", "9H 2D 3D 4D 5D", then="AH 2S 3S 4S 5S")
THREE_SEATS = deck_dealing("7H 8H 2C 3C 4C", "9H 2D 3D 4D 5D", "2S 3S 4S 5S 6S", then="AH")


def lay(env, cards, claim="7"):
    play(env, *(f"pick {card}" for card in cards.split()), f"say {claim}")


# The seat that takes the pile after JUG and after action 68. The claim is 7H.
@pytest.mark.parametrize(
    ("variant", "cards", "takers"),
    [
        ("several", "7H", (1, 1)),
        ("several", "2C", (0, 1)),
        ("several", "8H", (0, 1)),
        ("several", "7H 2C", (1, 0)),
        ("several", "2C 7H", (1, 0)),
        ("several", "2C 3C 4C", (1, 0)),
        ("hide", "7H", (1, 1)),
        ("hide", "2C", (0, 1)),
        ("hide", "8H", (0, 1)),
        ("hide", "7H 2C", (1, 0)),
        ("hide", "2C 7H", (0, 0)),
        ("hide", "2C 3C 4C", (0, 0)),
    ],
)
@pytest.mark.parametrize("answer", [66, 67, 68])
def test_every_cell_of_the_table_of_calls(variant, cards, takers, answer):
    env = started(jug, deck=DECK, variant=variant)
    lay(env, cards)
    env.step(answer)
    view, picks = env.view("all"), set(cards.split())
    hidden = set(cards.split()[1:]) if variant == "hide" else set()
    pile, turned_up = picks - hidden, set()
    hands = [set(DECK[0:10:2]) - picks, set(DECK[1:10:2])]
    if answer != 66:
        turned_up = hidden if variant == "hide" and answer == 68 else pile
        hands[takers[answer - 67]] |= pile | turned_up
        pile, hidden = set(), hidden - turned_up
    assert list(map(set, view.hands)) == hands
    assert (set(view.pile_cards), set(view.hidden)) == (pile, hidden)
    assert set(env.view("public").answer.turned_up) == turned_up


@pytest.mark.parametrize(
    ("card", "keeps_turn", "seat"), [("2C", False, 1), ("7H", False, 2), ("7H", True, 1)]
)
def test_only_a_wrong_caller_loses_its_turn(card, keeps_turn, seat):
    env = started(jug, deck=THREE_SEATS, players=3, wrong_caller_lays=keeps_turn)
    lay(env, card)
    play(env, "JUG")
    assert env.agent_selection == f"player_{seat}"
    assert "accept" not in legal_names(env)


def test_a_turn_has_up_to_three_draws_from_the_top_and_all_before_its_picks():
    env = started(jug, deck=DECK)
    play(env, "draw", "draw", "draw")
    assert {"2S", "3S", "4S"} < set(env.view("player_0").hand)
    assert "draw" not in legal_names(env)
    lay(env, "7H")
    play(env, "accept", "draw", "pick 5S")
    assert "draw" not in legal_names(env)
    assert "5S" in env.view("player_1").hand


def test_a_whole_hand_laid_at_once_is_plain_to_see():
    env = started(jug, deck=DECK, tell=0)
    lay(env, "7H 8H 2C 3C 4C")
    view = env.view("player_1")
    assert (view.hand_sizes, view.pile, view.lay.shows_tell) == ((0, 5), 1, False)


@pytest.mark.parametrize(
    ("answer", "won"), [("accept", True), ("JUG", True), ("FLERE KORT", False)]
)
def test_the_last_turn_is_a_win_or_else_a_truncation(answer, won):
    env = started(jug, deck=THREE_SEATS, players=3, max_turns=1)
    lay(env, "7H 8H 2C 3C 4C")
    play(env, answer)
    assert list(env.terminations.values()) == [won] * 3
    assert list(env.truncations.values()) == [not won] * 3
    assert list(env.rewards.values()) == ([1, -0.5, -0.5] if won else [0, 0, 0])


def lay_everywhere(batch, step, cards):
    for _ in range(cards):
        step = batch.step(step.action_mask.argmax(axis=1))
    step = batch.step(np.full(batch.tables, SAY))
    return step, step.observation[:, jug.layout["shows_tell"]][:, 0].copy()


@pytest.mark.parametrize("variant", ["several", "hide"])
@pytest.mark.parametrize("tell", [0, 0.25, 0.6, 1])
@pytest.mark.parametrize("cards", [1, 2, 4])
def test_each_extra_card_is_noticed_independently(variant, tell, cards):
    batch = jug.batch(tables=8000, seed=1, tell=tell, variant=variant)
    _, tells = lay_everywhere(batch, batch.reset(), cards)
    chance = 1 - (1 - tell) ** (cards - 1)
    assert abs(tells.mean() - chance) <= 4 * np.sqrt(chance * (1 - chance) / len(tells))


def test_a_tell_says_nothing_of_the_next_one():
    batch = jug.batch(tables=8000, seed=1, tell=0.5)
    _, first = lay_everywhere(batch, batch.reset(), 2)
    _, second = lay_everywhere(batch, batch.step(np.full(batch.tables, DRAW + 1)), 2)
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(batch.tables)


def test_a_small_deck_is_dealt_evenly_from_its_own_cards():
    batch = jug.batch(12_000, seed=1, cards=1, ranks=2, suits=3)
    seen = batch.reset().observation
    held = seen[:, jug.layout["hand"]].sum(axis=0)
    assert held.nonzero()[0].tolist() == [0, 1, 13, 14, 26, 27]
    assert abs(held[held > 0] - 2000).max() < 150
    assert (seen[:, jug.layout["stock"]] * 52).round().tolist() == [[3]] * 12_000


def test_a_small_deck_refuses_what_it_cannot_deal():
    with pytest.raises(ValueError, match="too small to deal 2 cards to 2 players"):
        jug.Rules(cards=2, ranks=2, suits=2)
    with pytest.raises(ValueError, match="deck has no 4C"):
        jug.env(cards=1, ranks=2).reset(options={"deck": ["2C", "4C"]})
