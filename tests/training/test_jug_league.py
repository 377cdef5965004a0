"""The game of counts against the real rules, and the league from end to end."""

import numpy as np
import pytest

from jugurk import agents
from jugurk.envs import jug
from jugurk.envs.core.cards import ALL_RANKS, CARDS, RANKS
from jugurk.envs.core.tables import Tables
from jugurk.envs.jug.rules import ACCEPT
from jugurk.evaluation import play_match
from jugurk.training.jug import counts
from jugurk.training.jug.__main__ import main
from jugurk.training.jug.starts import deal_large_hands


def test_the_counts_after_an_answer_are_those_of_the_real_game():
    tables, player = Tables(jug.Rules(), 1, seed=3), agents.make("heuristic", jug.Rules(), 3)
    state, rows, outcomes = tables.states[0], tables.all_rows, set()

    def cards(seat):
        held = (int(state[name][seat]) for name in ("hands", "on_pile"))
        return counts.counted(*held, suit, int(state["exposed"][seat]))

    for _ in range(40):
        tables.start(rows)
        suit = ALL_RANKS << int(state["face_up"]) // RANKS * RANKS
        while state["legal"].any():
            if not state["answering"]:
                seat = int(state["seat"])
                layer, other = cards(seat), cards(1 - seat)
                lay = counts.kinds_of(int(state["picked"]), suit, int(state["exposed"][seat]))
            action = player.sample(*tables.observe(rows))
            tables.play(rows, action)
            if action[0] == ACCEPT:
                assert (cards(seat), cards(1 - seat)) == (counts.after_accept(layer, lay), other)
            elif action[0] > ACCEPT and state["call_was_right"]:
                assert (cards(seat), cards(1 - seat)) == counts.after_call(layer - lay, other, lay)
            elif action[0] > ACCEPT:
                assert (cards(1 - seat), cards(seat)) == counts.after_call(other, layer - lay, lay)
            outcomes |= {(int(action[0]), bool(state["call_was_right"]))}
    assert len({each for each in outcomes if each[0] >= ACCEPT}) == 5


@pytest.mark.parametrize("hand", range(1, 40))
def test_no_two_sizes_of_lay_are_the_same_and_none_empties_a_larger_hand(hand):
    moves = range(0, counts.HONEST_HIDDEN, counts.CLAIMS)
    sizes = [size for move in moves if (size := counts.lay_size(move, hand))]
    assert sizes == sorted(set(sizes))
    assert sizes[-1] == max(hand - 1, 1)


def with_large_hands(count):
    tables = Tables(jug.Rules(), count, seed=2)
    tables.start(tables.all_rows)
    for row, state in enumerate(tables.states):
        deal_large_hands(state, np.uint64(row))
    return tables


def test_large_hands_hold_each_dealt_card_once_and_both_seats_know_what_was_seen():
    states = with_large_hands(500).states
    for state in states:
        hands = state["hands"][:2].tolist()
        dealt = sum(1 << card for card in state["deck"][: state["dealt"]].tolist())
        assert all(hands)
        assert hands[0] + hands[1] + (1 << int(state["face_up"])) == dealt
        for seat, hand in enumerate(hands):
            assert state["exposed"][seat] == state["seen_with"][1 - seat, seat] & hand
            assert not state["seen_with"][1 - seat, seat] & ~hand
        assert state["legal"][:CARDS].sum() == hands[state["seat"]].bit_count()
    assert (states["dealt"].min(), states["dealt"].max()) == (14, CARDS)


def test_the_shipped_agent_answers_a_repeated_claim_as_it_does_a_first():
    """Or a rival could lie about a card, and then be doubted as it lays that very card."""
    tables, agent = with_large_hands(500), agents.make("trained", jug.Rules(), 1)
    states, rows, distances = tables.states, tables.all_rows, []
    for _ in range(100):
        seen, masks = tables.observe(rows)
        ranks = (states["claims"][rows, 0] | states["claims"][rows, 1]) >> states["claim"][rows]
        named = states["face_up"][rows] // RANKS * RANKS + states["claim"][rows]
        is_layers = states["exposed"][rows, states["layer"][rows]] >> named
        if len(again := np.flatnonzero(states["answering"][rows] & ranks & is_layers & 1)):
            fresh = seen[again]
            fresh[:, jug.layout["claims"]] *= 1 - np.tile(fresh[:, jug.layout["claim"]], 5)
            answers = [agent.probabilities(each, masks[again]) for each in (seen[again], fresh)]
            distances += list(abs(answers[0] - answers[1]).sum(axis=1) / 2)
        tables.play(rows, agent.sample(seen, masks))
        rows = rows[states["legal"][rows].any(axis=1)]
    assert len(distances) > 100
    assert np.mean(distances) < 0.05


@pytest.mark.slow
def test_a_short_league_gives_a_network_that_plays_well(tmp_path, capsys):
    main([str(out := tmp_path / "agent.safetensors"), "--rounds", "2", "--games", "12000"])
    assert capsys.readouterr().out.count("a new exploiter gains") == 3
    assert play_match(out, "random", jug.Rules(), games=500, seed=1).mean_return > 0.9
    assert play_match(out, "heuristic", jug.Rules(), games=2000, seed=1).mean_return > -0.5
    before = out.read_bytes()
    with pytest.raises(SystemExit):
        main([str(out)])
    assert out.read_bytes() == before


def test_the_shipped_agent_values_positions_as_its_games_turn_out():
    rules = jug.Rules()
    agent, tables = agents.make("trained", rules, 1), Tables(rules, 3000, seed=1)
    tables.start(rows := tables.all_rows)
    guesses = []
    while len(rows):
        seen = tables.observe(rows)
        guesses.append((agent.values(*seen), rows, tables.states["seat"][rows]))
        tables.play(rows, agent.sample(*seen))
        rows = rows[tables.states["legal"][rows].any(axis=1)]
    values, played, seats = map(np.concatenate, zip(*guesses, strict=True))
    returns = tables.states["rewards"][played, seats]
    assert np.polyfit(values, returns, 1)[0] == pytest.approx(1, abs=0.15)
    assert tables.states["truncated"].mean() < 0.02
