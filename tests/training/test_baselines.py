"""The baselines' configs, their tuning, their published results and the leaderboard."""

import dataclasses
import json
import runpy
from pathlib import Path

import pytest
from PIL import Image

from jugurk.cli import benchmark as command
from jugurk.training.benchmark import TASKS, leaderboard, load_baselines, load_benchmark
from jugurk.training.benchmark.baselines import BASELINES, PUBLISHED
from jugurk.training.benchmark.method import Method
from jugurk.training.benchmark.protocol import Protocol
from jugurk.training.config.resolving import read_config, resolve
from jugurk.training.sweep.grid import config_checksum

ROOT = Path(__file__).parents[2]
SHARED = ("steps", "encoding", "network", "history", "hidden", "critic_hidden", "hoards")
SHARED += ("critic_sees_cards", "action_values", "tables", "batch", "minibatches", "optimiser")


def test_they_and_an_algorithm_alone_share_the_encoding_the_networks_and_the_batch():
    each = [resolve("jug", config).settings for config in BASELINES]
    each.append(Method(Protocol.of("jug-medium"), None, "rnad", 3)._configs[0].settings)
    assert len({tuple(getattr(settings, name) for name in SHARED) for settings in each}) == 1


@pytest.mark.parametrize("config", BASELINES)
def test_a_config_is_the_best_of_its_four_trials(config):
    tuning = runpy.run_path(str(ROOT / "benchmarks/tune_baselines.py"))
    trials = json.loads(tuning["RECORD"].read_text())[config]
    assert [trial["settings"] for trial in trials] == tuning["trials_of"](config)
    assert len(trials) == 4
    best = min(trials, key=lambda trial: trial["gain"])["settings"]
    assert resolve("jug", read_config(config) | best) == resolve("jug", config)


def test_the_published_results_are_of_todays_configs_and_protocol():
    assert [each.name for each in load_baselines(" Jug-Medium")] == list(BASELINES.values())
    for file in PUBLISHED.glob("*/*"):
        result, again = load_benchmark(file), "run make baselines"
        protocol = Protocol.of(file.parent.name, is_training=True)
        assert result.protocol_checksum == protocol.checksum, again
        assert result.training["config_checksum"] == config_checksum(file.stem), again
        assert result.training["algorithm"] is None


def test_the_manual_and_its_figures_are_in_step_with_the_results():
    made, again = runpy.run_path(str(ROOT / "docs/generate.py")), "run python docs/generate.py"
    page = (ROOT / "docs/benchmark.md").read_text("utf-8")
    assert made["LEADERBOARDS"].search(page)[0] == made["leaderboards"](), again
    drawn = {}
    for file in ROOT.glob("docs/images/baselines-*.png"):
        with Image.open(file) as picture:
            drawn[file.stem.removeprefix("baselines-")] = picture.info["Source"]
    results = {task: baselines for task in TASKS if (baselines := load_baselines(task))}
    assert drawn == {task: made["figure_source"](each) for task, each in results.items()}, again


def result_with(name, *gains):
    """A way of training on jug-medium, whose seeds ended with these gains."""
    real = load_baselines("jug-medium")[0]
    runs = [run | {"gain": gain} for run, gain in zip(real.last_runs, gains, strict=True)]
    figures = {"gain": sum(gains) / 3, "interval": [min(gains), max(gains)], "runs": runs}
    figures |= {"panel_return": 0.2, "panel_interval": [0.1, 0.3]}
    return dataclasses.replace(real, name=name, **figures)


def test_the_leaderboard_ranks_and_says_whose_seeds_overlap():
    low, middle = result_with("a", 0.1, 0.1, 0.4), result_with("b", 0.3, 0.3, 0.3)
    high = result_with("<c|d>", 0.5, 0.6, 0.7)
    assert leaderboard(high, low, middle).splitlines()[2:] == [
        "| a | +0.200 | +0.100 to +0.400 | +0.200 | +0.100 to +0.300 |",
        "| b | +0.300 | +0.300 to +0.300 | +0.200 | +0.100 to +0.300 |",
        r"| \<c\|d\> | +0.600 | +0.500 to +0.700 | +0.200 | +0.100 to +0.300 |",
        "",
        "The seeds' gains overlap for a and b. In each other pair, every seed of the higher row "
        "gives up less than every seed of the lower.",
    ]
    assert leaderboard(middle, low).endswith("overlap for a and b.\n")
    assert "In each pair of rows" in leaderboard(low, high)
    with pytest.raises(ValueError, match="one task and version"):
        leaderboard(low, dataclasses.replace(high, protocol_checksum="of a trial"))


def test_the_command_shows_the_baselines_only_beside_what_compares_with_them(capsys):
    mine = result_with("my_own", 0.7, 0.8, 0.9)
    command._show(mine, as_json=False)
    rows = capsys.readouterr().out.partition("Beside the baselines")[2].split("\n\n")[0]
    assert all(name in rows for name in BASELINES.values())
    assert rows.splitlines()[-1].split()[:2] == ["my_own", "+0.800"]
    agent = load_benchmark(ROOT / "tests/samples/benchmark-v1.json")
    for other in (agent, dataclasses.replace(mine, protocol_checksum="of a trial")):
        command._show(other, as_json=False)
        assert "baselines" not in capsys.readouterr().out
