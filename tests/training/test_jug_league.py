"""The game of counts against the real rules, and the league from end to end."""

import numpy as np
import pytest

from jugurk import agents
from jugurk.envs import jug
from jugurk.envs.core.cards import ALL_RANKS, RANKS
from jugurk.envs.core.tables import Tables
from jugurk.envs.jug.rules import ACCEPT
from jugurk.evaluation import play_match
from jugurk.training.jug import counts
from jugurk.training.jug.__main__ import main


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
