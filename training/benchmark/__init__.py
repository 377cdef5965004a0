"""The benchmark: a frozen protocol that scores an agent, or a way of training."""

import io
import os
import platform
import warnings
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ... import __version__
from ...agents.origins import origin_of
from ...agents.registry import AgentSpec, checkpoint_path, name_of, read_once
from ...common.documents import RESULTS_FILE, Row, plain, printable, to_csv
from ...common.files import write_atomically
from ...common.jobs.engines import Engine, check_engine
from ...common.jobs.folder import JobFolder
from ...common.progress import progress_bar
from ...evaluation.exploit_files import stored_origin
from ..config.resolving import ConfigSource
from ..exploiters.attack import job_path
from ..exploiters.results import UnsavedResults
from ..machine.side_by_side import Supervisor, Workers
from .baselines import leaderboard, load_baselines
from .method import FEWEST_SEEDS, Method
from .plot import plot_benchmark
from .protocol import TASKS, Protocol
from .results import Benchmark, load_benchmark

__all__ = [
    "TASKS",
    "Benchmark",
    "leaderboard",
    "load_baselines",
    "load_benchmark",
    "plot_benchmark",
    "run_benchmark",
]


def run_benchmark(
    task: str,
    agent: AgentSpec | None = None,
    *,
    config: ConfigSource | None = None,
    algorithm: Any = None,
    seeds: int | None = None,
    scale: float = 1.0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    engine: Engine = "local",
    workers: int | None = None,
    progress: bool = True,
) -> Benchmark:
    """Score an `agent` on one of `TASKS`, or else the agents that `config` and `algorithm` train.

    A `scale` below 1 shortens all training and matches, for a trial whose figures are no result
    of the benchmark. `out` is a new folder for all of the work; `resume` continues it.
    """
    check_engine(engine, workers)
    is_training = config is not None or algorithm is not None
    protocol = Protocol.of(task, scale, is_training)
    if is_training == (agent is not None):
        raise ValueError("the benchmark needs either an agent, or a config or algorithm to train")
    heading: Row = {"benchmark": protocol.version, "scale": scale, "task": protocol.task}
    if agent is None:
        method = Method(protocol, config, algorithm, FEWEST_SEEDS if seeds is None else seeds)
        heading |= {"name": _name_of_training(config, algorithm), "training": method.heading}
    elif seeds is not None:
        raise ValueError("seeds is the number of runs to train, and does not apply to an agent")
    else:
        agent = _checked(agent, protocol)
        heading |= {"name": name_of(agent), "checkpoint": stored_origin(agent)}
    heading["protocol_checksum"] = protocol.checksum

    with (
        job_path(out, resume) as folder,
        JobFolder(folder, "benchmark").claimed(heading, resume, training=None, checkpoint=None),
        progress_bar(f"Benchmark {protocol.task}", progress) as report,
    ):
        work = folder, Supervisor(report), Workers(engine, workers)
        if agent is None:
            score = method.score(*work)
        else:
            score = protocol.score(agent, *work)
            score["curve"] = _best_of_the_starts(score["attack"], protocol)
        score |= {"game": protocol.rules.game, "rules": protocol.rules.stored()}
        score |= {"exact": protocol.attack is None, "versions": _versions()}
        result = Benchmark(**plain(heading | score))
        report(1, f"gain {result.gain:+.3f}")
        if out is not None:
            with UnsavedResults.raised_for(result):
                _save(result, folder)
    return result


def _checked(agent: AgentSpec, protocol: Protocol) -> AgentSpec:
    is_file = isinstance(agent, str | os.PathLike) and checkpoint_path(agent, protocol.rules.game)
    agent = read_once(agent, protocol.rules)
    protocol.require_fit(agent)
    if is_file and (origin := origin_of(agent)) and protocol.rules not in origin.trained_for:
        name = printable(name_of(agent))
        warnings.warn(f"{name} was not trained for the rules of {protocol.task}", stacklevel=1)
    return agent


def _name_of_training(config: ConfigSource | None, algorithm: Any) -> str:
    parts = ["a config" if isinstance(config, Mapping) else config, algorithm]
    return ", ".join(name_of(part) for part in parts if part is not None)


def _best_of_the_starts(attack: Row | None, protocol: Protocol) -> list[Row]:
    """At each of the attack's evaluations, which the starts reach a few steps apart."""
    if not (attack and protocol.attack):
        return []
    total, count = (protocol.attack["settings"][name] for name in ("steps", "evaluations"))
    gains: dict[int, list[float]] = {}
    for point in attack["curves"]:
        gains.setdefault(min(point["steps"] * count // total, count), []).append(point["gain"])
    return [{"steps": total * at // count, "gain": max(gains[at])} for at in sorted(gains)]


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("torch", "numpy", "numba")}
    return {"jugurk": __version__, "python": platform.python_version(), **libraries}


def _save(result: Benchmark, folder: Path) -> None:
    write_atomically(folder / RESULTS_FILE, result.to_json())
    write_atomically(folder / "table.tex", result.to_latex())
    if result.curve:
        write_atomically(folder / "curve.csv", to_csv(result.curve))
    figure = plot_benchmark(result)
    for kind in ("png", "pdf"):
        figure.savefig(picture := io.BytesIO(), format=kind, dpi=200)
        write_atomically(folder / f"figure.{kind}", picture.getvalue())
