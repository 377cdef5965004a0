"""The exact best response, against OpenSpiel's on a game tree built from the AEC environment."""

import collections
import itertools
import math

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import best_response

from jugurk import agents
from jugurk.envs import agurk
from jugurk.envs.core.cards import CARD_NAMES, parse_card
from jugurk.evaluation import exact_best_response, play_match
from jugurk.evaluation.agurk.exact import solve

SMALL = {"players": 2, "cards": 3, "rounds": 1}
DECK = "2C 2D 2H 2S 9C 9D KC AC AD"


class Erratic:
    """A mixed strategy that depends on every number in the observation."""

    def __init__(self, rules, seed):
        size = max(field.stop for field in agurk.layout.values())
        self.weights = np.random.default_rng(1).normal(size=(size, 13))

    def probabilities(self, observations, masks):
        weights = masks * np.exp(2 * np.sin(observations @ self.weights))
        return weights / weights.sum(axis=1, keepdims=True)


def deals(deck, cards):
    """One deal for each pair of hands that differ in ranks, and its chance."""
    found = collections.defaultdict(list)
    for first in itertools.combinations(deck, cards):
        for second in itertools.combinations([card for card in deck if card not in first], cards):
            ranks = tuple(tuple(sorted(card % 13 for card in hand)) for hand in (first, second))
            found[ranks].append(
                [CARD_NAMES[card] for pair in zip(first, second, strict=True) for card in pair]
            )
    total = math.comb(len(deck), cards) * math.comb(len(deck) - cards, cards)
    return [(ranks, same[0], f"{len(same)}/{total}") for ranks, same in found.items()]


def openspiel_gains(agent, options, deck):
    env, lines, numbers, answers = agurk.env(**options), [], ({}, {}), {}

    def walk(hands, top, history):
        env.reset(seed=0, options={"deck": top})
        for action in history:
            env.step(action)
        if any(env.terminations.values()):
            rewards = " ".join(str(env.rewards[f"player_{seat}"]) for seat in range(2))
            lines.append(f't "" {len(lines)} "" {{ {rewards} }}')
            return
        seat = int(env.agent_selection[-1])
        seen = env.observe(env.agent_selection)
        legal = np.flatnonzero(seen["action_mask"]).tolist()
        number = numbers[seat].setdefault((hands[seat], history), len(numbers[seat]) + 1)
        row = agent.probabilities([seen["observation"]], [seen["action_mask"]])[0]
        answers[f"set{seat}_{number}"] = row.astype(float) / row.sum(dtype=float)
        moves = " ".join(f'"{action}"' for action in legal)
        lines.append(f'p "" {seat + 1} {number} "set{seat}_{number}" {{ {moves} }} 0')
        for action in legal:
            walk(hands, top, (*history, action))

    dealt = deals(deck, options["cards"])
    chances = " ".join(f'"deal{index}" {deal[2]}' for index, deal in enumerate(dealt))
    lines += ['EFG 2 R "Agurk" { "0" "1" }', f'c "" 1 "" {{ {chances} }} 0']
    for hands, top, _ in dealt:
        walk(hands, top, ())
    game = pyspiel.load_efg_game("\n".join(lines))

    class Frozen(policy.Policy):
        def action_probabilities(self, state, player_id=None):
            row = answers[state.information_state_string().rpartition("-")[2]]
            return {move: row[int(state.action_to_string(move))] for move in state.legal_actions()}

    root = game.new_initial_state()
    return [
        best_response.BestResponsePolicy(game, seat, Frozen(game, [0, 1])).value(root)
        for seat in range(2)
    ]


@pytest.mark.parametrize(
    ("agent", "options", "deck"),
    [
        (Erratic, {}, DECK),
        ("heuristic", {"reward": "points"}, DECK),
        (Erratic, {"may_duck": True, "ties": "all", "beat": "highest"}, DECK),
        ("random", {"limit": 10, "elimination": True, "ties": "all", "reward": "points"}, DECK),
        (Erratic, {"cards": 4}, "3C 3D 3H 3S 8C 8D 8H QC QD"),
    ],
)
def test_it_equals_openspiels_best_response(agent, options, deck):
    options, deck = SMALL | options, [parse_card(card) for card in deck.split()]
    rules = agurk.Rules(**options)
    agent = agents.make(agent, rules)
    ours = solve(agent, rules, deck=sum(1 << card for card in deck))
    theirs = openspiel_gains(agent, options, deck)
    assert ours.seat_gains == pytest.approx(theirs, abs=1e-6)
    assert ours.gain == pytest.approx(np.mean(theirs), abs=1e-6)


def test_with_the_full_deck_no_agent_gains_more():
    rules = agurk.Rules(**SMALL)
    reached = play_match("heuristic", "random", rules, games=40_000)
    assert 0 < reached.interval[0] <= exact_best_response("random", rules).gain < 1


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        (agurk.Rules(), "players=4, cards=7, rounds=None"),
        (agurk.Rules(**SMALL | {"cards": 5}), "cards=5"),
        (agurk.Rules(**SMALL | {"rounds": 2}), "rounds=2"),
    ],
)
def test_a_larger_game_is_refused_before_the_agent_is_made(rules, fault):
    with pytest.raises(ValueError, match=f"for {fault}; it works for agurk --rules.players 2"):
        exact_best_response("no such agent", rules)
