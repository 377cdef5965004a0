"""Training over a grid of seeds and settings, ending in one table."""

import contextlib
import functools
import io
import os
import signal
import statistics
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from ...common.documents import RESULTS_FILE, Row, claim_folder, read_json, to_csv
from ...common.files import users_path, write_atomically
from ...common.jobs.engines import Engine, check_engine, run_jobs
from ...common.progress import progress_bar
from .grid import Grid, plain
from .plot import plot_sweep
from .point import RESULT_FILE, RESULT_VERSION, read_result, train_and_judge
from .results import Sweep, grouped, load_sweep

__all__ = ["Sweep", "load_sweep", "plot_sweep", "run_sweep"]

_SECONDS_TO_SAVE = 20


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
    grid, folder = Grid(source, elsewhere=engine == "ray"), users_path(out).absolute()
    heading: dict[str, Any] = {
        "game": grid.game,
        "grid": grid.axes,
        "evaluation": grid.evaluation.stored(),
        "exploiter": plain(grid.exploiter),
    }
    plan = {**heading, "order": list(grid.axes), "config": grid.base}
    oldest = _claim(folder, plan, resume)

    runs = [folder / f"run-{number:04d}" for number in range(len(grid.points))]
    # The grid's values are left out, as a run's own stand in its label.
    labels = [{**plan, "grid": point} for point in grid.points]
    for run, label in zip(runs, labels, strict=True):
        if (run / RESULT_FILE).exists():
            read_result(run, label, oldest)
    jobs = [
        functools.partial(train_and_judge, each, run, label, folder / ".stop")
        for each, run, label in zip(grid.plans, runs, labels, strict=True)
        if not (run / RESULT_FILE).exists()
    ]
    settings = [each.config.settings for each in grid.plans]
    threads = max(each.threads or 1 for each in settings)
    gpus = int(any(each.device == "cuda" for each in settings))
    with (
        _stopping_gently(folder / ".stop", runs),
        contextlib.closing(run_jobs(jobs, len(jobs), engine, workers, threads, gpus)) as outcomes,
        progress_bar("Sweep", progress and bool(jobs)) as report,
    ):
        for done, _ in enumerate(outcomes, 1):
            report(done / len(jobs), f"{done:,} of {len(jobs):,} runs")

    figures = [read_result(run, label, oldest) for run, label in zip(runs, labels, strict=True)]
    blank = dict.fromkeys(name for row in figures for name in row)
    rows = [
        {"run": run.name, **point, **blank, **own}
        for run, point, own in zip(runs, grid.points, figures, strict=True)
    ]
    sweep = Sweep(**heading, results=_with_seeds_pooled(rows, grid))
    _save(sweep, folder)
    return sweep


def _claim(folder: Path, plan: dict[str, Any], resume: bool) -> int:
    """Gives the version in which the sweep began to write its runs' results."""
    path, began = folder / "plan.json", {"results_version": RESULT_VERSION}
    if resume and path.exists():
        began = read_json(path, "sweep-plan", (), results_version=1)
    claim_folder(folder, "sweep", plan | began, resume, exploiter=None, results_version=1)
    return began["results_version"]


@contextlib.contextmanager
def _stopping_gently(stop_file: Path, runs: list[Path]) -> Iterator[None]:
    """Ctrl-C and SIGTERM first let the runs in training save. A file tells them, on any machine."""

    def stop(number: int, _frame: object) -> None:
        handlers.close()
        stop_file.touch()
        # A run holds its lock until it has saved.
        with contextlib.suppress(filelock.Timeout):
            for lock in (run / ".lock" for run in runs if not (run / RESULT_FILE).exists()):
                if lock.exists():
                    with filelock.FileLock(lock, _SECONDS_TO_SAVE):
                        pass
        signal.raise_signal(number)

    stop_file.unlink(missing_ok=True)
    with contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield


def _with_seeds_pooled(rows: list[Row], grid: Grid) -> list[Row]:
    """Add the mean and standard deviation of the returns of runs that differ only in seed."""
    for group in grouped(rows, [name for name in grid.axes if name != "seed"]):
        returns = [row["mean_return"] for row in group]
        is_whole = len(returns) > 1 and None not in returns
        for row in group:
            row["seeds_mean"] = statistics.fmean(returns) if is_whole else None
            row["seeds_deviation"] = statistics.stdev(returns) if is_whole else None
    return rows


def _save(sweep: Sweep, folder: Path) -> None:
    write_atomically(folder / RESULTS_FILE, sweep.to_json())
    write_atomically(folder / "results.csv", to_csv(sweep.results))
    if all(row["error"] for row in sweep.results):
        return
    for setting, values in sweep.grid.items():
        if setting != "seed" and len(values) > 1:
            plot_sweep(sweep, setting).savefig(picture := io.BytesIO(), format="png", dpi=130)
            write_atomically(folder / f"effect-of-{setting}.png", picture.getvalue())
