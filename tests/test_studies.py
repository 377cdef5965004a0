"""The example studies, run small."""

import ast
import importlib
import math
from pathlib import Path

import pytest

STUDIES = Path(__file__).parents[1] / "examples" / "studies"
pytestmark = pytest.mark.slow


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(STUDIES)
    return lambda name: importlib.import_module(name).study


@pytest.mark.parametrize("file", sorted(STUDIES.glob("*.py")), ids=lambda file: file.stem)
def test_it_uses_public_names_only(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jugurk."):
            public = getattr(importlib.import_module(node.module), "__all__", ["jug", "agurk"])
            assert {each.name for each in node.names} <= set(public)
        assert not (isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[-1])


def test_a_fine_makes_lies_rarer(study, tmp_path, monkeypatch):
    monkeypatch.setattr("honesty.GRID", {"shaping.lie": [0.0, -1.0], "seed": [0, 1]})
    rows = study("honesty")(tmp_path, size=0.01, workers=1).over_seeds("behaviour.lies")
    assert rows[-1]["mean"] < rows[0]["mean"]
    assert (tmp_path / "honesty.png").exists()


def test_a_network_of_ones_own_learns(study, tmp_path):
    assert study("own_network")(tmp_path, size=0.1)["listener", "calls-extra"].interval[0] > 0


def test_the_hand_is_predicted_better_than_by_a_coin(study, tmp_path):
    error, _ = study("hand_prediction")(tmp_path, size=0.02)[1.0]
    assert error < math.log(2) - 0.02


def test_psro_answers_its_first_mixture(study, tmp_path):
    assert study("psro")(tmp_path, size=0.08, rounds=2)[0] > 0


def test_the_learner_beats_its_forgetful_twin(study, monkeypatch):
    monkeypatch.setattr("style_learner.STYLES", ["calls-extra"])
    matches = study("style_learner")(size=0.2)
    assert matches["calls-extra", 20].mean_return > matches["calls-extra", 1].interval[1]


def test_the_lie_detector_beats_chance(study, tmp_path):
    assert study("lie_detector")(tmp_path, size=0.05)["heuristic", "heuristic"] > 0.55


def test_neighbours_who_collude_win_nearly_every_game(study, tmp_path, monkeypatch):
    import collusion

    monkeypatch.setattr(collusion, "TABLES", {"neighbours": collusion.TABLES["neighbours"]})
    # The pair's total is 2/3 if one of them always wins.
    assert study("collusion")(tmp_path, size=0.2)["neighbours"] > 0.4


def test_a_network_trained_over_series_learns_its_opponent(study, tmp_path, monkeypatch):
    monkeypatch.setattr("adaptation.STYLES", ["calls-extra"])
    assert study("adaptation")(tmp_path, size=0.05)["remembers", "calls-extra"].interval[0] > 0
