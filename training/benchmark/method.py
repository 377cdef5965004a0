"""A way of training on the benchmark: runs on several seeds, scored at their snapshots."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.contract import Agent
from ...agents.registry import make
from ...common.documents import Row, read_json, to_json
from ...common.files import write_atomically
from ...common.options import whole_number
from ...evaluation.exploit_files import stored_origin
from ...evaluation.intervals import TAIL
from ..config.checks import check
from ..config.resolved import Config
from ..config.resolving import ConfigSource, resolve
from ..machine.side_by_side import Supervisor, Workers
from ..sweep.grid import config_checksum, config_document, plain, require_solvable
from .protocol import Protocol

FEWEST_SEEDS, MAX_SEEDS = 3, 100
_RESAMPLES = 10_000
# The runs' own curves against the baselines are only for watching.
_EVALUATION_GAMES = 200
_SCORE_FILE = "score.json"
# An algorithm that comes without a config gets the baselines' encoding, networks and batch.
_USUAL_CONFIG = "plain-ppo"


class Method:
    """A config, with the protocol's rules, budget and seeds over its own."""

    def __init__(
        self, protocol: Protocol, config: ConfigSource | None, algorithm: Any, seeds: int
    ) -> None:
        self._protocol, source = protocol, _USUAL_CONFIG if config is None else config
        seeds = whole_number("seeds", seeds, FEWEST_SEEDS, MAX_SEEDS)
        self.heading: Row = {
            "config": plain(source),
            "config_checksum": config_checksum(source),
            "algorithm": plain(algorithm),
            "seeds": seeds,
        }
        fixed: Row = {"steps": protocol.steps, "minutes": None, "threads": 1}
        fixed |= {"evaluations": protocol.snapshots, "evaluation_games": _EVALUATION_GAMES}
        fixed |= {} if algorithm is None else {"algorithm": algorithm}
        fixed |= _league_timetable(protocol, source)
        self._configs = [
            resolve(protocol.rules.game, source, protocol.rules, fixed | {"seed": seed})
            for seed in range(1, seeds + 1)
        ]
        first = self._configs[0]
        if any(first.settings_of(learner).start_from for learner in first.names):
            raise ValueError(
                "start_from would add the steps of another run to the budget; "
                "train that way yourself, and give the benchmark the agent"
            )
        check(first)
        if protocol.attack is None:
            require_solvable(first)

    def score(self, folder: Path, supervisor: Supervisor, workers: Workers) -> Row:
        """The means over the seeds at the end, their `curve` against steps, and all the `runs`."""
        runs = {folder / f"seed-{each.settings.seed}": each for each in self._configs}
        jobs = [functools.partial(_train, config, run) for run, config in runs.items()]
        workers.run(jobs, folder, supervisor.part(0, 0.4), self._configs)

        steps = [
            self._protocol.steps * number // self._protocol.snapshots
            for number in range(1, self._protocol.snapshots + 1)
        ]
        snapshots = {(run, due): _snapshot(run, due) for run in runs for due in steps}
        jobs = [
            functools.partial(self._score_snapshot, file)
            for file in dict.fromkeys(snapshots.values())
            if not _score_file(file).exists()
        ]
        workers.run(jobs, folder, supervisor.part(0.4, 1))

        rows = [
            {"seed": runs[run].settings.seed, "steps": due}
            | read_json(_score_file(file), "benchmark-score", ["score"])["score"]
            for (run, due), file in snapshots.items()
        ]
        curve = [{"steps": due} | _pooled([r for r in rows if r["steps"] == due]) for due in steps]
        last = [row["panel"] for row in rows if row["steps"] == steps[-1]]
        panel = {
            opponent: _over_seeds([each[opponent]["mean_return"] for each in last], "mean_return")
            for opponent in self._protocol.panel
        }
        final = {name: value for name, value in curve[-1].items() if name != "steps"}
        return final | {"panel": panel, "curve": curve, "runs": rows}

    def _score_snapshot(self, file: Path, supervisor: Supervisor) -> None:
        protocol, kept = self._protocol, _score_file(file)
        policy = make(file, protocol.rules, network=self._configs[0].part("network")).policy
        # A name without the folder's path, so that the folder may move.
        agent = Agent(file.stem, policy, protocol.rules)
        score = protocol.score(agent, kept.parent, supervisor, Workers())
        score["checkpoint"] = stored_origin(agent)
        write_atomically(kept, to_json("benchmark-score", {"score": score}))


def _league_timetable(protocol: Protocol, source: ConfigSource) -> Row:
    """Other schedules go by the share of the run, and a league's by steps, so it is stretched."""
    steps = config_document(source).get("steps")
    own = resolve(protocol.rules.game, source, protocol.rules)
    if not (own.league and steps and own.settings.steps):
        return {}
    factor = protocol.steps / own.settings.steps
    return {
        "league.warm_up": round(own.league.warm_up * factor),
        "league.round_steps": max(round(own.league.round_steps * factor), 1),
    }


def _train(config: Config, run: Path, supervisor: Supervisor) -> None:
    supervisor.begin(f"training {run.name}")
    supervisor.train(config, run)


def _snapshot(run: Path, steps: int) -> Path:
    """The first with at least so many steps. A run ends a batch before it keeps one."""
    files = sorted((run / "snapshots").glob("step-*.safetensors"))
    for file in files:
        if int(file.stem.removeprefix("step-")) >= steps:
            return file
    raise ValueError(f"{run} has lost its last snapshot; delete that folder to train it again")


def _score_file(snapshot: Path) -> Path:
    return snapshot.parents[1] / "scores" / snapshot.stem / _SCORE_FILE


def _pooled(rows: list[Row]) -> Row:
    gains, returns = ([row[name] for row in rows] for name in ("gain", "panel_return"))
    return _over_seeds(gains, "gain") | _over_seeds(returns, "panel_return", "panel_interval")


def _over_seeds(values: Sequence[float], mean: str, interval: str = "interval") -> Row:
    """Their mean and its 95% percentile bootstrap interval, under these two names."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    return {mean: float(np.mean(values)), interval: np.quantile(means, [TAIL, 1 - TAIL]).tolist()}
