"""Training over a grid of seeds and settings, ending in one table."""

import collections
import contextlib
import dataclasses
import functools
import os
import statistics
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..common.documents import Row, claim_folder, read_json, to_csv, to_json
from ..common.files import users_path, write_atomically
from ..common.progress import progress_bar
from ..evaluation import play_match
from ..evaluation.engines import Engine, check_engine, run_jobs
from ..evaluation.results import RESULTS_FILE, path_of_results
from .config import Config
from .grid import Evaluation, Grid
from .run import train

__all__ = ["Sweep", "load_sweep", "run_sweep"]

_RESULT_FILE = "result.json"
_FIGURES = ("steps_played", "win_rate", "mean_return", "interval", "error")


@dataclasses.dataclass(frozen=True)
class Sweep:
    game: str
    grid: dict[str, list[Any]]
    evaluation: dict[str, Any]
    results: list[Row]
    """One row for each run: its folder, its values from the grid, and how it did."""

    def to_json(self) -> str:
        return to_json("sweep", vars(self))


def load_sweep(path: str | os.PathLike[str]) -> Sweep:
    """Read what `--json` printed, or a finished sweep's folder."""
    keys = [field.name for field in dataclasses.fields(Sweep)]
    return Sweep(**read_json(path_of_results(path), "sweep", keys))


def run_sweep(
    source: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    engine: Engine = "local",
    workers: int | None = None,
    progress: bool = False,
) -> Sweep:
    """Train and judge every run of a sweep's TOML file, or of a mapping of the same form.

    `out` is a new folder. With `resume`, the finished runs in it are kept, and the others go on
    from their last checkpoints.
    """
    check_engine(engine, workers)
    grid, folder = Grid(source), users_path(out)
    heading: dict[str, Any] = {
        "game": grid.game,
        "grid": grid.axes,
        "evaluation": dataclasses.asdict(grid.evaluation),
    }
    plan = {**heading, "order": list(grid.axes), "config": grid.base}
    claim_folder(folder, "sweep", plan, resume)

    runs = [folder.absolute() / f"run-{number:04d}" for number in range(len(grid.points))]
    jobs = [
        functools.partial(_train_and_judge, config, grid.evaluation, run)
        for config, run in zip(grid.configs, runs, strict=True)
        if not (run / _RESULT_FILE).exists()
    ]
    threads = max(config.settings.threads or 1 for config in grid.configs)
    outcomes = run_jobs(jobs, len(jobs), engine, workers, threads)
    with contextlib.closing(outcomes), progress_bar("Sweep", progress and bool(jobs)) as report:
        for done, _ in enumerate(outcomes, 1):
            report(done / len(jobs), f"{done:,} of {len(jobs):,} runs")

    rows = [
        {"run": run.name, **point, **read_json(run / _RESULT_FILE, "sweep-run", _FIGURES)}
        for run, point in zip(runs, grid.points, strict=True)
    ]
    sweep = Sweep(**heading, results=_with_seeds_pooled(rows, grid))
    write_atomically(folder / RESULTS_FILE, sweep.to_json())
    write_atomically(folder / "results.csv", to_csv(sweep.results))
    return sweep


def _train_and_judge(config: Config, evaluation: Evaluation, folder: Path) -> None:
    result: Row = dict.fromkeys(_FIGURES)
    try:
        document = tomllib.loads(config.as_toml())
        run = train(config.game, folder, document, resume=True, progress=False)
    except FloatingPointError:
        # That a setting diverges is a result, and no reason to stop the others.
        result["error"] = "diverged"
    else:
        if not run.finished:
            # The trainer caught the signal in order to save.
            raise KeyboardInterrupt
        rules = config.all_rules[0]
        match = play_match(folder, evaluation.opponent, rules, evaluation.games, evaluation.seed)
        result |= {"steps_played": run.steps, **vars(match)}
    figures = {name: result[name] for name in _FIGURES}
    write_atomically(folder / _RESULT_FILE, to_json("sweep-run", figures))


def _with_seeds_pooled(rows: list[Row], grid: Grid) -> list[Row]:
    """Add the mean and standard deviation of the returns of runs that differ only in seed."""
    settings = [repr([row[name] for name in grid.axes if name != "seed"]) for row in rows]
    returns = collections.defaultdict(list)
    for setting, row in zip(settings, rows, strict=True):
        returns[setting].append(row["mean_return"])
    pooled = {
        setting: (statistics.fmean(values), statistics.stdev(values))
        for setting, values in returns.items()
        if len(values) > 1 and None not in values
    }
    for setting, row in zip(settings, rows, strict=True):
        row["seeds_mean"], row["seeds_deviation"] = pooled.get(setting, (None, None))
    return rows
