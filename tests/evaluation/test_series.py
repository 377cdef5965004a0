"""Series of games: who remembers them, and how they enter the results."""

import dataclasses
import math

import entrants
import gymnasium
import numpy as np
import pytest

from jugurk.agents import loop
from jugurk.envs import agurk
from jugurk.evaluation import play_lineup, play_match, play_tournament

RULES = agurk.Rules(players=2, cards=3, rounds=1)


def test_ratings_count_every_game_of_a_series():
    tournament = play_tournament(["heuristic", entrants.First], RULES, 400, series=5, workers=1)
    wins = 400 * tournament.results[0]["win_rate"]
    ahead, behind = (row["rating"] for row in tournament.ratings)
    # Each side is given half a win more.
    assert ahead - behind == pytest.approx(400 * math.log10((wins + 0.5) / (400.5 - wins)), abs=0.1)


def test_a_series_changes_nothing_between_agents_that_do_not_remember():
    pair = ["heuristic", entrants.Reader]
    assert play_match(*pair, RULES, 400, series=100) == play_match(*pair, RULES, 400)
    apart, joined = (play_tournament(pair, RULES, 400, series=n, workers=1) for n in (1, 100))
    assert dataclasses.replace(joined, series=1) == apart


class Counter:
    """Notes how many deals each of its histories holds."""

    history, spans_games = 64, True

    def __init__(self):
        self.deals_seen = set()

    def probabilities(self, observations, masks, histories):
        is_deal = histories[..., agurk.event_layout["kind"]] == agurk.event_kinds["hand"]
        self.deals_seen |= set(is_deal.sum(axis=1).tolist())
        return masks / masks.sum(axis=1, keepdims=True)


def in_gymnasium(policy):
    envs = gymnasium.make_vec("jugurk/Agurk-v0", 2, opponents=policy, series=3, **vars(RULES))
    infos, beginnings = envs.reset(seed=0)[1], []
    for _ in range(20):
        beginnings.append(infos["begins_series"][0])
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    # A game is two moves, and a step that deals again.
    assert np.flatnonzero(beginnings).tolist() == [0, 9, 18]


@pytest.mark.parametrize("spans_games", [True, False])
@pytest.mark.parametrize(
    "play",
    [
        lambda policy: play_match(policy, "random", RULES, 60, series=3),
        lambda policy: play_lineup(["random", policy], RULES, 60, series=3),
        lambda policy: play_tournament([policy, entrants.First], RULES, 60, series=3, workers=1),
        in_gymnasium,
    ],
)
def test_a_history_spans_the_games_of_one_series_if_the_policy_asks(play, spans_games, monkeypatch):
    # So that a table plays one series after another.
    monkeypatch.setattr(loop, "TABLES", 2)
    policy = Counter()
    policy.spans_games = spans_games
    play(policy)
    assert policy.deals_seen == ({1, 2, 3} if spans_games else {1})
