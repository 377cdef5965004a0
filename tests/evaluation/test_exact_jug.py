"""Jug's exact solver, against the sequence form and a plain recursion over the AEC environment."""

import collections
import copy
import dataclasses
import importlib
import itertools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from jugurk import agents
from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import card_names
from jugurk.evaluation import exact, exact_best_response, play_match
from jugurk.evaluation.jug import exact as walk
from jugurk.evaluation.jug import victim

TINY = dataclasses.replace(jug.SMALL, max_turns=2, tell=1)


@pytest.fixture
def sequence_form(monkeypatch):
    """The solver that lists every history, and merges and leaves out none."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("sequence_form")


class Erratic:
    """A mixed strategy that depends on every number in the observation and the latest events."""

    history = 3

    def __init__(self, rules, seed):
        inputs = jug.GAME.observation_size + self.history * len(jug.event_layout)
        self.weights = np.random.default_rng(1).normal(size=(inputs, jug.GAME.actions))

    def probabilities(self, observations, masks, histories):
        inputs = np.hstack([observations, histories.reshape(len(masks), -1)])
        weights = masks * np.exp(2 * np.sin(inputs @ self.weights))
        return weights / weights.sum(axis=1, keepdims=True)


class Forgetful(Erratic):
    history = 0

    def probabilities(self, observations, masks):
        return super().probabilities(observations, masks, np.zeros((len(masks), 0)))


@pytest.mark.filterwarnings("ignore:the agent .* was not trained")
@pytest.mark.parametrize(
    ("changes", "victims"),
    [
        ({}, [Erratic, Forgetful, "trained-v0"]),
        ({"variant": "hide", "wrong_caller_lays": True}, [Erratic, Forgetful, "random"]),
        ({"max_turns": 4, "max_draws": 0, "tell": 0}, [Erratic, Forgetful, "trained"]),
        ({"max_turns": 4, "max_cards": 1}, [Erratic, Forgetful]),
        ({"suits": 3, "max_draws": 2, "max_turns": 1}, [Forgetful, "random"]),
        ({"cards": 2, "ranks": 3, "max_draws": 0, "max_turns": 2}, ["trained", "heuristic"]),
    ],
)
def test_it_equals_the_sequence_form(changes, victims, sequence_form, monkeypatch):
    # So small that nodes are cut into many chunks, and answers push each other out.
    monkeypatch.setattr(walk, "_CHUNK", 2000)
    monkeypatch.setattr(victim, "_REMEMBERED", 512)
    rules = dataclasses.replace(jug.SMALL, **changes)
    tree = sequence_form.tree_of(rules)
    for agent in victims:
        strategy = sequence_form.strategy_of(agents.make(agent, rules), tree)
        expected = sequence_form.best_response(tree, strategy).seat_gains
        assert exact_best_response(agent, rules).seat_gains == pytest.approx(expected, abs=1e-7)


@pytest.mark.filterwarnings("ignore:the agent .* was not trained")
@pytest.mark.parametrize(
    ("changes", "symmetric"),
    [
        ({"history": 8, "network": "mlp"}, True),
        ({"history": 0, "network": "nets:Own"}, True),
        ({"history": 8, "network": "nets:Own"}, False),
        ({"encoding": "plain"}, False),
    ],
)
def test_a_network_is_symmetric_only_if_it_sees_no_cards_name(changes, symmetric):
    policy = agents.make("trained-v0", jug.SMALL).policy
    header = dataclasses.replace(policy.checkpoint.header, **changes)
    policy.checkpoint = SimpleNamespace(header=header)
    assert victim.is_symmetric(policy) == symmetric


def plain_gain(agent, rules, seat):
    """With `tell` at 0 or 1, the order of the deck is all the chance there is."""
    me = f"player_{seat}"

    def stops(env, weight):
        """Where the game is at the responder's next decision or the end, and how likely."""
        if env.agent_selection == me or env.terminations[me] or env.truncations[me]:
            return [(env, weight)]
        seen = env.observe(env.agent_selection)
        row = agent.probabilities(*(seen[key][None] for key in keys))[0].astype(float)
        return [
            stop
            for action in np.flatnonzero(row)
            for stop in stops(after(env, action), weight * row[action] / row.sum())
        ]

    def after(env, action):
        env = copy.deepcopy(env)
        env.step(action)
        return env

    def best(worlds):
        total, alike = 0.0, collections.defaultdict(list)
        for env, weight in (stop for world in worlds for stop in stops(*world)):
            if env.terminations[me] or env.truncations[me]:
                total += weight * env.rewards[me]
            else:
                alike[env.unwrapped.events(me)].append((env, weight))
        for same in alike.values():
            legal = np.flatnonzero(same[0][0].observe(me)["action_mask"])
            total += max(best([(after(env, a), weight) for env, weight in same]) for a in legal)
        return total

    keys, worlds = ("observation", "action_mask", "history"), []
    decks = list(itertools.permutations(card_names(rules.deck())))
    for deck in decks:
        env = jug.env(**vars(rules), history=agent.history)
        env.reset(seed=0, options={"deck": deck})
        worlds.append((env, 1 / len(decks)))
    return best(worlds)


@pytest.mark.slow
def test_it_equals_a_plain_best_response():
    expected = plain_gain(agents.make(Erratic, TINY), TINY, seat=1)
    assert exact_best_response(Erratic, TINY).seat_gains[1] == pytest.approx(expected, abs=1e-6)


class TrustsUnlessTold:
    def __init__(self, rules, seed):
        pass

    def probabilities(self, observations, masks):
        weights = masks.astype(float)
        told = observations[:, jug.layout["shows_tell"]][:, 0]
        weights[:, -3:] *= np.column_stack([1 - told, 0 * told, told])
        return weights / weights.sum(axis=1, keepdims=True)


def test_draws_and_tells_come_as_often_as_in_real_games(sequence_form):
    rules = jug.Rules(cards=1, ranks=2, suits=3, max_draws=2, max_turns=1, tell=0.3)
    found = sequence_form.tree_of(rules)
    strategy = sequence_form.strategy_of(agents.make(TrustsUnlessTold, rules), found)
    reach = sequence_form.reach_of(found, strategy)
    first_seat_wins = found.endings["payoff"] @ reach[found.endings["sequences"]].prod(axis=1)
    # In a single turn only the first seat can win.
    match = play_match(TrustsUnlessTold, TrustsUnlessTold, rules, games=100_000, seed=1)
    assert first_seat_wins == pytest.approx(1 - match.behaviour["truncated"], abs=0.005)


def test_cfr_plus_closes_in_on_an_equilibrium(sequence_form):
    small = sequence_form.tree_of(jug.SMALL)
    early, late = (
        sequence_form.best_response(small, sequence_form.cfr_plus(small, steps)).gain
        for steps in (3, 100)
    )
    assert early > 0.05
    assert 0 <= late < 1e-4


def test_the_shipped_equilibrium_gives_nothing_away_and_uses_every_move():
    assert abs(exact_best_response("equilibrium", jug.SMALL).gain) < 1e-6
    rates = play_match("equilibrium", "equilibrium", jug.SMALL, games=4000, seed=1).behaviour
    answers = 1 - rates["calls"], rates["jug_calls"], 1 - rates["jug_calls"]
    assert min(rates["honest"], rates["lies"], rates["several"], *answers) > 0.1


def test_the_equilibrium_is_for_small_jug_alone_and_its_refusal_gives_the_flags():
    assert "equilibrium" in agents.names(jug.SMALL)
    assert "equilibrium" not in agents.names(jug.Rules())
    with pytest.raises(agents.AgentError, match=r"only jug\.SMALL: ") as refusal:
        agents.make("equilibrium", jug.Rules())
    flags = str(refusal.value).partition("SMALL: ")[2].split()
    assert main(["exploit", "jug", "equilibrium", "--exact", *flags]) == 0


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        (vars(jug.Rules()), "jug with cards=5, ranks=13"),
        ({"players": 3}, "players=3"),
        ({"max_turns": 20}, "jug with .*max_turns=20"),
        ({"ranks": 13, "suits": 4, "cards": 2, "max_draws": 3}, "jug with cards=2, ranks=13"),
        ({"max_turns": 200}, "jug with .*max_turns=200"),
    ],
)
def test_a_larger_game_is_refused_before_the_agent_is_made(changes, fault):
    with pytest.raises(ValueError, match=f"out of reach for {fault}.*jug.MEDIUM"):
        exact_best_response("no such agent", dataclasses.replace(jug.SMALL, **changes))


def test_the_limit_counts_the_moves_against_this_agent(monkeypatch):
    monkeypatch.setattr(walk, "MAX_MOVES", 50_000_000)
    walk.require_small(jug.MEDIUM)
    with pytest.raises(ValueError, match="max_turns=4, against an agent that may tell cards apart"):
        exact_best_response(Forgetful, jug.MEDIUM)


def test_the_estimate_of_a_walk_is_near_its_length():
    rules = dataclasses.replace(jug.MEDIUM, max_turns=3)
    solver = walk.Walk(agents.make("random", rules), rules)
    solver.gain(0, bool), solver.gain(1, bool)
    assert solver.estimate_moves() == pytest.approx(solver.moves, rel=0.2)


@pytest.mark.parametrize("rules", [jug.SMALL, agurk.Rules(players=2, cards=3, rounds=1)])
def test_a_long_walk_shows_its_progress(rules, monkeypatch, capsys):
    shares = []
    exact.SOLVERS[rules.game].solve(agents.make("heuristic", rules), rules, shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1, abs=0.05)
    monkeypatch.setattr(exact, "_QUIET_SECONDS", -1)
    exact_best_response("heuristic", rules, progress=False)
    assert capsys.readouterr().err == ""
    exact_best_response("heuristic", rules)
    assert "100%" in capsys.readouterr().err


def test_a_player_is_refused_with_the_reason():
    class First:
        def choose(self, view, events, legal):
            return legal[0]

    with pytest.raises(agents.AgentError, match="exact solver"):
        exact_best_response(First(), jug.SMALL)
