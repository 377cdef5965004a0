import numpy as np
import pytest
from playing import deck_dealing, each_game, play, started
from situations import chances, positions

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match


@pytest.mark.parametrize("players", [2, 4])
def test_search_beats_the_heuristic_in_agurk(players):
    rules = agurk.Rules(players=players, rounds=1, reward="points")
    assert play_match("search", "heuristic", rules, games=800, seed=1).interval[0] > 0


def test_search_makes_the_one_call_that_saves_the_game():
    deck = deck_dealing("2C 3C 4C 5C 6H", "2D 3D 4D 5D 7H", then="AH")
    env = started(jug, deck=deck)
    play(env, "pick 2C", "pick 3C", "pick 4C", "pick 5C", "pick 6H", "say 6")
    assert chances("search", env) == {"FLERE KORT": 1}


@each_game
def test_the_seed_and_the_budget_decide_the_answers(game):
    rules = game.Rules()
    _, *rows = positions(rules, rows=100)

    def answers(name, seed, **options):
        return agents.make(name, rules, seed, **options).probabilities(*rows).tobytes()

    assert answers("search@40", 1) == answers("search", 1, budget=40)
    assert answers("search@40", 1) != answers("search@40", 2)
    assert answers("search@40", 1) != answers("search@1", 1)


@pytest.mark.parametrize("budget", ["0", "100001", "-3", "many", "2.5"])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match="budget must be"):
        agents.make(f"search@{budget}", agurk.Rules())


@each_game
@pytest.mark.parametrize("fill", [0, 0.5, 1, -1, 1e9, np.nan])
def test_an_observation_from_no_game_is_refused(game, fill):
    _, observations, masks = positions(game.Rules(), rows=1, steps=0)
    cause = "no game fits this observation" if 0 <= fill <= 1 else "from 0 to 1"
    with pytest.raises(agents.AgentError, match=cause):
        agents.make("search", game.Rules()).probabilities(np.full_like(observations, fill), masks)
