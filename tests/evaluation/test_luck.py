"""Taking luck out of returns with a baseline's values."""

import dataclasses

import entrants
import numpy as np
import pytest

from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.evaluation import load_tournament, play_match
from jugurk.evaluation.matches import MatchPlan
from jugurk.evaluation.totals import by_place

TINY = jug.Rules(cards=2, ranks=3, suits=3, max_turns=2, tell=0.5)
SHORT = agurk.Rules(players=3, cards=3, rounds=2, reward="points")


@pytest.mark.parametrize("rules", [TINY, SHORT])
@pytest.mark.parametrize("agent", ["heuristic", entrants.First])
def test_the_mean_is_unchanged_whatever_the_values(agent, rules):
    plan = MatchPlan((agent, "random"), rules, 3000 // rules.players, 1, baseline=entrants.Deluded)
    played = plan.play()
    luck = by_place(played.schedule, played.luck)[:, :, 0].mean(axis=1)
    error = luck.std() / len(luck) ** 0.5
    assert abs(luck.mean()) < 3 * error
    assert 0.002 < error < 0.1
    np.testing.assert_allclose(played.luck.sum(axis=1), 0, atol=1e-9)


def test_good_values_narrow_the_interval_and_change_nothing_else():
    plain, steadied = (
        play_match("heuristic", "dumper", jug.Rules(), 60, baseline=baseline)
        for baseline in (None, "trained-v0")
    )
    assert np.ptp(steadied.interval) < 0.75 * np.ptp(plain.interval)
    noisy = {name: getattr(plain, name) for name in ("mean_return", "interval", "narrowing")}
    assert dataclasses.replace(steadied, **noisy) == plain


def test_a_tournament_says_whose_values_it_used(tmp_path, capsys):
    words = "tournament agurk random saver --games 4 --rules.rounds 1 --workers 1 --baseline"
    assert main([*words.split(), "heuristic"]) == 2
    assert "'heuristic' has no values" in capsys.readouterr().err
    assert main([*words.split(), "entrants:Deluded", "--out", str(tmp_path)]) == 0
    assert load_tournament(tmp_path).baseline == "entrants:Deluded"
    assert "values of entrants:Deluded" in (tmp_path / "report.html").read_text("utf-8")
