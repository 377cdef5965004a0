"""Sweeps and tournaments, locally and on a real Ray instance."""

import ipaddress
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import entrants
import pytest

from jugurk.cli.main import main
from jugurk.envs import agurk
from jugurk.evaluation import TournamentError, play_match, play_tournament
from jugurk.training import sweep as sweeps
from jugurk.training.learner import Learner
from jugurk.training.sweep import load_sweep, run_sweep

SAMPLES = Path(__file__).parents[1] / "samples"
FILE = SAMPLES / "sweep.toml"
RULES = agurk.Rules(players=2, cards=3, rounds=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    run_sweep(FILE, out, workers=1)
    return out


def test_each_point_of_the_grid_is_trained_and_judged(folder):
    rows = load_sweep(folder).results
    assert [(row["rules.cards"], row["seed"]) for row in rows] == [(3, 0), (3, 1), (4, 0), (4, 1)]
    for row in rows:
        config = tomllib.loads((folder / row["run"] / "config.toml").read_text())
        assert (config["rules"]["cards"], config["seed"]) == (row["rules.cards"], row["seed"])
    again = play_match(folder / "run-0001", "heuristic", RULES, games=200, seed=1000)
    assert rows[1]["mean_return"] == again.mean_return
    assert rows[0]["seeds_mean"] == pytest.approx((rows[0]["mean_return"] + again.mean_return) / 2)
    assert len((folder / "results.csv").read_text().splitlines()) == 5


def test_an_interrupted_sweep_goes_on_where_it_stopped(folder, tmp_path, monkeypatch):
    updates, iterate = [], Learner.iterate

    def counted(learner):
        updates.append((learner.settings.seed, learner.steps))
        if updates[-1] == (1, 0) and updates.count((1, 0)) == 1:
            signal.raise_signal(signal.SIGINT)
        return iterate(learner)

    monkeypatch.setattr(Learner, "iterate", counted)
    assert main(["sweep", str(FILE), "--out", str(tmp_path), "--workers", "1"]) == 130
    assert [path.parent.name for path in tmp_path.glob("*/result.json")] == ["run-0000"]
    assert run_sweep(FILE, tmp_path, resume=True, workers=1) == load_sweep(folder)
    assert [seed for seed, steps in updates if steps == 0] == [0, 1, 0, 1]


def test_a_finished_sweep_is_shown_again_but_never_changed(folder, monkeypatch, capsys):
    monkeypatch.delattr(sweeps, "train")
    assert main(["sweep", str(FILE), "--out", str(folder), "--resume"]) == 0
    assert "run-0003" in capsys.readouterr().out
    with pytest.raises(FileExistsError, match="already holds"):
        run_sweep(FILE, folder)
    with pytest.raises(ValueError, match=r"config\.steps = 3000, not 10"):
        run_sweep(tomllib.loads(FILE.read_text()) | {"steps": 10}, folder, resume=True)


def test_a_run_that_diverges_does_not_stop_the_others(tmp_path):
    document = tomllib.loads(FILE.read_text()) | {"grid": {"learning_rate": [1e30, 1e-3]}}
    rows = run_sweep(document, tmp_path, workers=1).results
    assert [row["error"] for row in rows] == ["diverged", None]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": "chess"}, "game must be one of"),
        ({"grid": {}}, r"needs a \[grid\]"),
        ({"grid": {"seed": 3}}, "grid.seed must be a list"),
        ({"grid": {"seed": [1, 1]}}, "grid.seed has a value twice"),
        ({"grid": {"learning_rat": [1e-3]}}, "did you mean 'learning_rate'"),
        ({"grid": {"rules.players": [2, 9]}}, "players must be from 2 to 8"),
        ({"grid": {"seed": range(10**4), "epochs": range(1, 1000)}}, "9,990,000 runs"),
        ({"opponents": ["heuristc"]}, "did you mean 'heuristic'"),
        ({"grid": {"device": ["cpu", "tpu"]}}, "device must be"),
        ({"hoards": 0.5}, "hoards is a setting for jug"),
        ({"minutes": 1}, "steps or minutes, not both"),
        ({"evaluation": {"opponent": "nobody"}}, "unknown agent 'nobody'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(change, cause, tmp_path):
    with pytest.raises((ValueError, TypeError), match=cause):
        run_sweep(tomllib.loads(FILE.read_text()) | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_stored_sample_opens():
    sweep = load_sweep(SAMPLES / "sweep-v1.json")
    assert (sweep.grid["seed"], sweep.results[3]["run"]) == ([0, 1], "run-0003")


def test_a_stored_folder_resumes_without_training(tmp_path, monkeypatch):
    monkeypatch.delattr(sweeps, "train")
    folder = shutil.copytree(SAMPLES / "sweep-folder-v1", tmp_path / "sweep")
    assert [row["error"] for row in run_sweep(FILE, folder, resume=True).results] == [None] * 4


class TestRay:
    @pytest.fixture(scope="class")
    @classmethod
    def ray(cls, tmp_path_factory):
        """The instance that the engine starts for itself, kept open for all of these tests."""
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("RAY_ADDRESS", raising=False)
            # Ray keeps a token in the home folder.
            patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
            from jugurk.evaluation.ray_pool import ray, ray_pool

            with ray_pool(workers=2, threads=1, variables={}):
                yield ray
            assert not ray.is_initialized()

    def test_it_stays_on_loopback_and_reports_nothing(self, ray):
        import psutil  # Ray brings its own copy.

        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
        ends = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
        assert ends
        assert all(ipaddress.ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
        assert not any("UsageStatsHead" in " ".join(process.cmdline()) for process in processes)
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

    def test_a_tournament_equals_the_local_one(self, ray):
        settings = (["entrants:Moody", "heuristic", "random"], agurk.Rules(rounds=1), 900)
        local = play_tournament(*settings, mixed=True, workers=1)
        assert play_tournament(*settings, mixed=True, engine="ray") == local

    def test_a_sweep_equals_the_local_one_and_resumes(self, ray, folder, tmp_path):
        assert run_sweep(FILE, tmp_path, engine="ray") == load_sweep(folder)
        (tmp_path / "run-0002" / "result.json").unlink()
        kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("run-000[013]/*")}
        assert run_sweep(FILE, tmp_path, engine="ray", resume=True) == load_sweep(folder)
        assert kept == {path: path.stat().st_mtime_ns for path in tmp_path.glob("run-000[013]/*")}

    def test_a_tournament_resumes_after_an_agent_fails(self, ray, tmp_path):
        logged = entrants.Logged(tmp_path)
        settings = {"agents": ["random", logged], "rules": RULES, "games": 2560}
        local, parts = play_tournament(**settings, workers=1), logged.parts()
        logged.doomed.write_text(parts[6])
        with pytest.raises(TournamentError, match=r"^agent 'logged' raised RuntimeError"):
            play_tournament(**settings, out=tmp_path / "out", engine="ray")
        logged.doomed.write_text("-1")
        assert play_tournament(**settings, out=tmp_path / "out", engine="ray", resume=True) == local
        started = logged.parts()
        assert [started.count(part) for part in parts[:7]] == [1, 1, 1, 1, 1, 1, 2]

    def test_the_command_joins_the_cluster_at_ray_address(self, ray):
        words = "-m jugurk.cli tournament agurk random saver --games 100 --engine ray --json"
        variables = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
        jobs = len(ray._private.state.jobs())
        printed = subprocess.check_output([sys.executable, *words.split()], env=variables)
        local = play_tournament(["random", "saver"], agurk.Rules(), games=100, workers=1)
        assert printed.decode() == local.to_json()
        assert len(ray._private.state.jobs()) == jobs + 1
