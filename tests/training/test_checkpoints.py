import dataclasses
import json
import pickle
import shutil
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from jugurk import agents
from jugurk.agents import trained
from jugurk.agents.neural import checkpoint
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match
from jugurk.training import train
from jugurk.training.config.resolving import resolve

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests" / "samples" / "run-1"
SHIPPED = sorted(ROOT.glob("agents/*/weights/*-*.safetensors"))
TABLES = [
    *(jug.Rules(players=n, variant=way) for n in range(2, 6) for way in ("several", "hide")),
    *(agurk.Rules(players=n) for n in range(2, 9)),
]


def test_a_stored_run_opens_and_resumes(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    seen = jug.batch(tables=4, seed=0).reset()[:2]
    before = agents.make(folder, jug.Rules()).probabilities(*seen)
    stopped_at = checkpoint.load(folder, "jug").header.steps
    run = train("jug", folder, resume=True, progress=False)
    assert run.finished
    assert run.steps > stopped_at > 0
    assert 0 < np.abs(agents.make(run, jug.Rules()).probabilities(*seen) - before).max() < 0.2


def test_the_stored_run_leaves_no_setting_to_todays_defaults():
    # A setting added later needs a value for older runs that changes nothing in them.
    stored = tomllib.loads((SAMPLE / "config.toml").read_text())
    assert tomllib.loads(resolve("jug", stored).as_toml()) == stored | {"format": 2}


def test_a_match_reads_a_checkpoint_once(monkeypatch):
    reads, load = [], checkpoint.load
    monkeypatch.setattr(checkpoint, "load", lambda *named: reads.append(named) or load(*named))
    play_match(SAMPLE, "random", jug.Rules(max_turns=2), games=1000)
    assert len(reads) == 1


@pytest.mark.filterwarnings("ignore:the agent 'trained' was not trained")
def test_trained_keeps_to_the_variant_before_any_other_option():
    (rules, *_) = trained.shipped(jug.Rules(variant="hide", tell=0.5)).checkpoint.header.rules
    assert rules["variant"] == "hide"


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_refused_unread(tmp_path):
    payload = Payload(tmp_path / "ran")
    torch.save(payload, tmp_path / "agent.pt")
    (tmp_path / "agent.safetensors").write_bytes(pickle.dumps(payload))
    for path in (tmp_path / "agent.pt", tmp_path):
        with pytest.raises(ValueError, match="not a checkpoint"):
            agents.make(path, jug.Rules())
    assert not payload.path.exists()


def test_a_damaged_or_foreign_checkpoint_is_refused_by_name(tmp_path):
    whole, path = (SAMPLE / "agent.safetensors").read_bytes(), tmp_path / "mine.safetensors"
    saved = checkpoint.load(SAMPLE, "jug")

    def refused(cause, rules=None):
        with pytest.raises(ValueError, match=f"mine.safetensors.*{cause}"):
            agents.make(path, rules or jug.Rules())

    for length in (0, 5, 200, len(whole) - 1):
        path.write_bytes(whole[:length])
        refused("cut short")
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    refused("damaged")
    for old, new in [(b"0.25", b"0.75"), (b'format\\": 4', b'format\\": 1'), (b'"F32"', b'"I32"')]:
        saved.save(path)
        path.write_bytes(path.read_bytes().replace(old, new, 1))
        refused("damaged")
    first = saved.arrays["policy/layers.0.weight"]
    narrower = saved.arrays | {"policy/layers.0.weight": first[:, 1:]}
    checkpoint.Checkpoint(saved.header, narrower).save(path)
    refused("does not fit")
    path.write_bytes(whole)
    refused("made for jug, not agurk", agurk.Rules())
    safetensors.numpy.save_file({"weights": np.zeros(3)}, path)
    refused("not a jugurk checkpoint")
    safetensors.numpy.save_file(saved.arrays, path, {"jugurk": json.dumps({"format": 5})})
    refused("format 5")
    for change, cause in [({"layout": "jug-v9"}, "layout jug-v9"), ({"encoding": "new"}, "'new'")]:
        checkpoint.Checkpoint(dataclasses.replace(saved.header, **change), saved.arrays).save(path)
        refused(cause)


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_trained_knows_every_table_and_beats_random(rules):
    trained._nearest_shipped.cache_clear()
    with warnings.catch_warnings(action="error"):
        agent = agents.make("trained", rules)
    assert play_match(agent, "random", rules, games=1500, seed=11).interval[0] > 0


def test_trained_says_once_what_it_was_not_trained_for():
    rules = agurk.Rules(players=3, may_duck=True, limit=30)
    with warnings.catch_warnings(record=True, action="always") as said:
        play_match("trained", "trained", rules, games=600)
    (warning,) = said
    assert "not trained for limit=30, may_duck=True" in str(warning.message)


def test_shipped_weights_are_small_and_each_has_the_config_that_made_it():
    assert 0 < sum(path.stat().st_size for path in SHIPPED) < 15_000_000
    # The first release's are frozen, and the league is its own command.
    configured = [path for path in SHIPPED if not path.stem.endswith(("-v0", "-league"))]
    assert len(configured) == 8
    for path in configured:
        game = path.stem.partition("-")[0]
        config, saved = resolve(game, path.stem), checkpoint.load(path, game)
        tables = [rules.stored() for rules in config.all_rules]
        if path.stem == "jug-hide-3":
            # It also learned larger tables, but another network plays those.
            tables = [table for table in tables if table["players"] == 3]
        assert saved.header.rules == tables
        assert 0 <= saved.header.steps - config.settings.steps < config.settings.tables
        assert saved.network("policy").hidden == config.settings.hidden
