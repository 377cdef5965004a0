"""How series enter the ratings."""

import math

import pytest

from jugurk.envs import agurk
from jugurk.evaluation import play_tournament

RULES = agurk.Rules(players=2, cards=3, rounds=1)


def test_ratings_count_every_game_of_a_series():
    tournament = play_tournament(["heuristic", "random"], RULES, 400, series=5, workers=1)
    wins = 400 * tournament.results[0]["win_rate"]
    ahead, behind = (row["rating"] for row in tournament.ratings)
    # Each side is given half a win more.
    assert ahead - behind == pytest.approx(400 * math.log10((wins + 0.5) / (400.5 - wins)), abs=0.1)
