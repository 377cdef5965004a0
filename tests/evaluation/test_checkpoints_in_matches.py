"""The agent that a command measures is the one that was meant: its rules and its file."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from jugurk import __version__
from jugurk.agents import registry
from jugurk.agents.neural import checkpoint
from jugurk.cli.main import main
from jugurk.envs import agurk
from jugurk.evaluation import load_tournament, play_match, play_tournament

SAMPLE = Path(__file__).parents[1] / "samples" / "0.1.0" / "run-agurk"
SHORT = agurk.Rules(players=2, cards=3, rounds=1)


def saved_for(path, *all_rules):
    saved = checkpoint.load(SAMPLE, "agurk")
    header = dataclasses.replace(saved.header, rules=[rules.stored() for rules in all_rules])
    checkpoint.Checkpoint(header, saved.arrays).save(path)
    return str(path)


def command(*words):
    return main(["tournament", "agurk", *words, "--games", "4", "--workers", "1"])


def test_with_no_rules_given_a_command_takes_those_that_the_checkpoints_share(tmp_path, capsys):
    one = saved_for(tmp_path / "one", agurk.Rules(players=5), SHORT)
    other = saved_for(tmp_path / "other", SHORT)
    assert command(one, f"{other},greedy=true", "random", "--json") == 0
    results = json.loads(capsys.readouterr().out)
    assert results["rules"] == SHORT.stored()
    assert [row["trained_for"][-1] for row in results["checkpoints"]] == [SHORT.stored()] * 2
    assert results["package_version"] == __version__


def test_checkpoints_that_disagree_need_flags_and_the_results_say_so(tmp_path, capsys):
    one, other = saved_for(tmp_path / "one", agurk.Rules()), saved_for(tmp_path / "other", SHORT)
    assert command(one, other) == 2
    assert "other was trained for players=2, cards=3, rounds=1" in capsys.readouterr().err
    assert command(one, other, "--rules.players", "4") == 0
    out, err = capsys.readouterr()
    assert "rounds=1, and plays the usual rules" in err
    assert "players=2, cards=3, rounds=1 no" in " ".join(out.split())
    assert "an even share of the wins is 25.0% at 4 seats" in out


def test_a_replaced_checkpoint_is_refused_and_a_copy_of_the_old_one_is_not(tmp_path):
    path, out = tmp_path / "agent", tmp_path / "out"
    shutil.copy(SAMPLE / "agent.safetensors", path)
    first = play_tournament([path, "random"], SHORT, 4, out=out, workers=1)
    assert load_tournament(out) == first
    saved = checkpoint.load(SAMPLE, "agurk")
    checkpoint.Checkpoint(saved.header, {k: -v for k, v in saved.arrays.items()}).save(path)
    with pytest.raises(ValueError, match=f"cannot resume.*{first.checkpoints[0]['checksum']}"):
        play_tournament([path, "random"], SHORT, 4, out=out, resume=True)
    saved.save(path)
    assert play_tournament([path, "random"], SHORT, 4, out=out, resume=True) == first


def test_a_paid_model_never_gets_the_default_number_of_games(monkeypatch, capsys):
    monkeypatch.setitem(registry.MODELS, "chat", "entrants:model")
    assert main(["tournament", "agurk", "chat@any", "random"]) == 2
    assert "--games" in capsys.readouterr().err
    with pytest.raises(ValueError, match="say how many"):
        play_match("random", "chat@any", SHORT)
    assert command("chat@any", "random") == 0
