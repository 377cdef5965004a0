"""The package as a user gets it: a wheel, installed and run away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLAY_TRAINED = """
import sys
from jugurk import agents, evaluation, explore, training
from jugurk.envs import agurk, jug

for game, name in [(jug, "trained"), (agurk, "trained"), (jug, "run")]:
    env = game.env()
    agent = agents.make(name, env.rules, seed=0)
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else agent.act(observation))
for name, module in list(sys.modules.items()):
    if name.startswith("jugurk."):
        print(module.__file__)
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def tracked():
    return [Path(name) for name in run("git", "ls-files", cwd=ROOT).splitlines()]


@pytest.fixture(scope="module")
def wheel(tracked, tmp_path_factory):
    source, built = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("built")
    for file in tracked:
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, source / file)
    # This builds the source distribution, and the wheel from that.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", built, source, cwd=built)
    return next(built.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel, tracked):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    folders = project["tool"]["setuptools"]["package-dir"].values()
    with zipfile.ZipFile(wheel) as archive:
        packed = {Path(name) for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {"jugurk" / file for file in tracked if file.parts[0] in folders}
    assert {".toml", ".safetensors", ".js", ".css"} <= {file.suffix for file in packed}


def test_the_installed_wheel_trains_and_plays(wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home, elsewhere = tmp_path / "environment", tmp_path / "elsewhere"
    elsewhere.mkdir()
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-deps", "--no-index", wheel, cwd=elsewhere)
    # Lends the dependencies. The .pth files among them go unread, so the checkout stays unseen.
    (site,) = home.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    run(home / "bin" / "jugurk", "train", "jug", "--out", "run", "--steps", "20000", cwd=elsewhere)
    loaded = run(python, "-c", PLAY_TRAINED, cwd=elsewhere).splitlines()
    assert str(site / "jugurk" / "agents" / "trained.py") in loaded
    assert all(Path(file).is_relative_to(site) for file in loaded)
