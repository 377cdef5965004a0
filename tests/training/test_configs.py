import dataclasses
import re
import tomllib
from pathlib import Path

import pytest
from tiny_runs import flags

from jugurk.cli.main import main
from jugurk.training import Settings
from jugurk.training.config import resolve
from jugurk.training.ppo import CURVES

ROOT = Path(__file__).parents[2]
CLEAN = "learning_rate = 5e-4\nsteps = 2e6\n\n[rules]\nplayers = 3\n"


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.stem)
def test_packaged_configs_resolve_by_name_and_survive_being_written(path):
    game = tomllib.loads(path.read_text()).get("game", "jug")
    config = resolve(game, path.stem)
    assert config == resolve(game, path) == resolve(game, tomllib.loads(config.as_toml()))


@pytest.mark.parametrize(
    "saved", [CLEAN, CLEAN.replace("\n", "\r\n"), "\ufeff" + CLEAN, CLEAN.replace("\n", "  \n")]
)
def test_a_config_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "my.toml").write_bytes(saved.encode())
    config = resolve("jug", tmp_path / "my.toml")
    assert (config.settings.learning_rate, config.settings.steps) == (0.0005, 2_000_000)
    assert config.all_rules[0].players == 3


def test_words_are_read_in_any_case_and_paths_as_they_are():
    typed = {"game": "Jug", "optimiser": "ADAM ", "start_from": "Runs/A"}
    config = resolve("jug", typed | {"rules": {"variant": "Hide", "max_cards": "None"}})
    assert (config.settings.optimiser, config.settings.start_from) == ("adam", "Runs/A")
    assert (config.all_rules[0].variant, config.all_rules[0].max_cards) == ("hide", None)


def test_a_flag_overrides_the_config(tmp_path):
    (tmp_path / "my.toml").write_text("seed = 3\n[rules]\nplayers = 8\nlimit = 9\n")
    words = ["--config", str(tmp_path / "my.toml"), "--rules.players", "2", "--rules.may-duck"]
    assert main(["train", "agurk", "--out", str(tmp_path / "run"), *words, *flags()]) == 0
    stored = resolve("agurk", tmp_path / "run" / "config.toml")
    rules = stored.all_rules[0]
    assert (rules.players, rules.cards, rules.limit, rules.may_duck) == (2, 7, 9, True)
    assert stored.settings.seed == 3


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("learnig_rate = 1", [], "'learnig_rate'; did you mean 'learning_rate'"),
        ('learning_rate = "5e-4"', [], "learning_rate must be a number"),
        ("[rules]\nplayrs = 3", [], "did you mean 'players'"),
        ("[rules]\nsteps = 3", [], "'steps'"),
        ("rules = 3", [], "rules must be a table"),
        ("hidden = 64", [], "hidden must be a list"),
        ("steps = ", [], "my.toml is not valid TOML"),
        ("steps = 1.5", [], "steps must be a whole number"),
        ("format = 2", [], "newer format"),
        ('game = "agurk"', [], "for agurk, not jug"),
        ("", ["--rules.players", "9"], "players must be from 2 to 5"),
        ("", ["--rules.limit", "9"], "'limit'"),
        ("", ["--rules.playrs", "3"], "did you mean --rules.players"),
        ("", ["--steps", "-1"], "steps"),
        ("", ["--minutes", "nan"], "minutes"),
        ("", ["--tables", "1e9"], "tables must be from 1 to 1,000,000"),
        ("", ["--device", "cuda:99"], "no such GPU"),
        ("", ["--device", "tpu"], "device"),
        ("", ["--opponents", "heuristc"], "did you mean 'heuristic'"),
        ("", ["--start-from", "nowhere"], "nowhere"),
        ("", ["--config", "missing.toml"], "missing.toml"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(text, words, cause, tmp_path, capsys):
    config, out = tmp_path / "my.toml", tmp_path / "run"
    config.write_text(text)
    assert main(["train", "jug", "--config", str(config), "--out", str(out), *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not out.exists()


def test_the_manual_explains_every_setting_and_curve():
    named = set(re.findall(r"`([\w/]+)`", (ROOT / "docs" / "training.md").read_text()))
    assert {field.name for field in dataclasses.fields(Settings)} | set(CURVES) <= named
