"""A game from outside needs only its action names and its description."""

import io
import json
import sys

from jugurk.cli.main import main
from jugurk.explore import Replay, Table, Viewer, habits, record


def test_it_is_played_in_the_terminal(dare, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.StringIO("help\nhint\nfold\n Stay \n"))
    flags = ["--against", "random", "--seed", "1", "--save", str(tmp_path / "game.json")]
    assert main(["play", "dare", *flags]) == 0
    out, replay = capsys.readouterr().out, Replay.load(tmp_path / "game.json")
    assert "Move (stay, dare)> The legal moves are stay, dare." in out
    assert "random would choose: stay 50%, dare 50%" in out
    assert dare.describe(replay.view(0, seat=0)) in out
    assert ("You win." if replay.returns[0] > 0 else "random wins.") in out


def test_it_is_recorded_watched_and_shown(dare):
    rules = dare.rules_type()
    replay = record("random", "random", rules, game=3)
    scene = Viewer(replay, step=1).scene
    assert scene["view"]["text"] == dare.describe(replay.view(1))
    assert scene["rows"][0]["moves"][0]["name"] == replay.moves[0].name
    assert '"stay"' not in json.dumps(Viewer(replay, seat=1, step=1).scene)
    assert Table(rules, "random").scene["legal"] == ["stay", "dare"]
    openings = habits("random", rules, 400).where(action=["stay", "dare"])
    assert len(openings) == 400
    assert 0.4 < openings.share(action="dare").value < 0.6
