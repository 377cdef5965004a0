"""Small Jug's solver, against a plain recursion over the AEC environment's events."""

import collections
import copy
import dataclasses
import itertools

import numpy as np
import pytest

from jugurk import agents
from jugurk.cli.main import main
from jugurk.envs import jug
from jugurk.envs.core.cards import card_names
from jugurk.evaluation import exact_best_response, play_match
from jugurk.evaluation.jug import tree
from jugurk.evaluation.jug.exact import best_response, cfr_plus, reach_of, strategy_of

TINY = dataclasses.replace(jug.SMALL, max_turns=2, tell=1)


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


def test_draws_and_tells_come_as_often_as_in_real_games():
    rules = jug.Rules(cards=1, ranks=2, suits=3, max_draws=2, max_turns=1, tell=0.3)
    found = tree.tree_of(rules)
    reach = reach_of(found, strategy_of(agents.make(TrustsUnlessTold, rules), found))
    first_seat_wins = found.endings["payoff"] @ reach[found.endings["sequences"]].prod(axis=1)
    # In a single turn only the first seat can win.
    match = play_match(TrustsUnlessTold, TrustsUnlessTold, rules, games=100_000, seed=1)
    assert first_seat_wins == pytest.approx(1 - match.behaviour["truncated"], abs=0.005)


def test_cfr_plus_closes_in_on_an_equilibrium():
    small = tree.tree_of(jug.SMALL)
    assert 1000 <= len(small.states) <= 1_000_000
    early, late = (best_response(small, cfr_plus(small, steps)).gain for steps in (3, 100))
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
        ({"max_turns": 12}, "jug with .*max_turns=12"),
        ({"max_turns": 200}, "jug with .*max_turns=200"),
    ],
)
def test_a_larger_game_is_refused_before_the_agent_is_made(changes, fault):
    with pytest.raises(ValueError, match=f"out of reach for {fault}.*jug.SMALL"):
        exact_best_response("no such agent", dataclasses.replace(jug.SMALL, **changes))


def test_the_walk_stops_at_the_limit_that_the_estimate_missed(monkeypatch):
    monkeypatch.setattr(tree, "MAX_INFORMATION_STATES", 100)
    with pytest.raises(ValueError, match="out of reach"):
        exact_best_response("random", dataclasses.replace(jug.SMALL, tell=0.6))


def test_a_player_is_refused_with_the_reason():
    class First:
        def choose(self, view, events, legal):
            return legal[0]

    with pytest.raises(agents.AgentError, match="exact solver"):
        exact_best_response(First(), jug.SMALL)
