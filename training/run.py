"""A training run from start to end: starting or resuming, logging, saving and stopping."""

import contextlib
import dataclasses
import functools
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from .. import agents
from ..agents import trained
from ..agents.neural import checkpoint
from ..agents.neural.checkpoint import Checkpoint
from ..common.files import users_path
from ..common.progress import Report, progress_bar
from ..envs.core.game import GameRules
from .config import Config, ConfigSource, resolve
from .distributed import device_named, joined
from .folder import RunFolder
from .learner import Learner


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    steps: int
    seconds: float
    """Spent gathering and learning, over all the times that the run was resumed."""
    finished: bool
    """False if a signal or `minutes` stopped it early. It can then be resumed."""
    results: dict[str, float]
    """The latest value of each curve that this call logged."""

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    game: str,
    out: str | os.PathLike[str],
    config: ConfigSource | None = None,
    *,
    rules: Mapping[str, Any] | GameRules | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train an agent in the new folder `out`, where `agents.make(out, rules)` finds it.

    `config` is a TOML file, the name of one that ships with the package, or a mapping of the
    same form. `rules` and `settings`, the fields of `Settings`, override it. Ctrl-C and SIGTERM
    save and stop, and `resume=True` continues exactly where the last checkpoint was made.
    """
    folder = RunFolder(users_path(out))
    folder.require_free(resume)
    if config is None and resume and folder.config_file.exists():
        config = folder.config_file
        if resolve(game, config).settings.steps:
            # There `minutes` limited one call, not the run.
            settings.setdefault("minutes", None)
    resolved = resolve(
        game, config, vars(rules) if isinstance(rules, GameRules) else rules, settings
    )
    saved = folder.saved_state(game)
    start = (saved or _starting_point(resolved)) if resolved.settings.start_from else None
    resolved = _shaped_like(start, resolved)
    folder.require_same(resolved)
    chosen = resolved.settings
    opponents = _opponents(resolved)

    with contextlib.ExitStack() as stack:
        ranks = stack.enter_context(joined(device_named(chosen.device)))
        learner = Learner(resolved.task(), chosen, ranks, opponents, start)
        if saved:
            learner.restore(saved)
        stop = stack.enter_context(_stop_requests())
        writer = None
        if ranks.is_first:
            stack.enter_context(folder.claimed(resolved, resume))
            if learner.progress < 1:
                writer = stack.enter_context(folder.curve_writer(learner.steps))
            else:
                # A kill may have come between the last checkpoint's two files.
                folder.save_agent(learner.agent())
        is_shown = progress and writer is not None
        report = stack.enter_context(progress_bar(f"Training {game}", is_shown))
        results = _learn(learner, folder, writer, report, stop)
    return Run(folder.path, learner.steps, learner.seconds, learner.progress == 1, results)


def check(config: Config) -> None:
    """Raise now if an agent, a checkpoint or the device that `config` names cannot be had."""
    device_named(config.settings.device)
    _opponents(config)
    if config.settings.start_from:
        _starting_point(config)


def _learn(
    learner: Learner,
    folder: RunFolder,
    writer: SummaryWriter | None,
    report: Report,
    stop: threading.Event,
) -> dict[str, float]:
    """Only the first rank has a `writer`, and only it touches the folder."""
    settings = learner.settings
    results: dict[str, float] = {}
    limit = settings.minutes if settings.steps else None
    deadline = time.monotonic() + 60 * (limit or math.inf)

    def save() -> float:
        state = learner.snapshot()
        if writer:
            writer.flush()
            folder.save(state, learner.agent())
        return time.monotonic() + settings.save_seconds

    next_save, must_stop = save(), 0.0
    while learner.progress < 1 and not must_stop:
        before = learner.progress
        try:
            curves = learner.iterate()
        except FloatingPointError as error:
            raise FloatingPointError(
                f"{error}; {folder.path} keeps the last good checkpoint"
            ) from error
        is_milestone = settings.is_milestone(before, learner.progress)
        if writer:
            if is_milestone:
                curves |= learner.evaluate()
                folder.keep_snapshot(learner.agent())
            for name, value in curves.items():
                writer.add_scalar(name, value, learner.steps)
        results |= curves
        report(learner.progress, _status(learner.steps, results))
        now = time.monotonic()
        must_stop, is_due = learner.ranks.sums([stop.is_set() or now > deadline, now > next_save])
        if must_stop or is_due or is_milestone or learner.progress == 1:
            next_save = save()
    return results


def _status(steps: int, results: dict[str, float]) -> str:
    parts = [f"{steps / 1e6:.1f}M steps, {results['speed/steps_per_second'] / 1e3:.0f}k/s"]
    if "versus/heuristic" in results:
        parts.append(f"{results['versus/heuristic']:+.2f} v heuristic")
    if "exact/exploitability" in results:
        parts.append(f"exploitability {results['exact/exploitability']:.3f}")
    return ", ".join(parts)


def _opponents(config: Config) -> list[agents.Agent]:
    names, seed = config.settings.opponents, config.settings.seed
    make = functools.cache(agents.make)
    return [make(name, rules, seed) for name in names for rules in config.all_rules]


def _starting_point(config: Config) -> Checkpoint:
    name = str(config.settings.start_from)
    if name == "trained" and config.all_rules:
        return trained.shipped(config.all_rules[0]).checkpoint
    return checkpoint.load(users_path(name), config.game)


def _shaped_like(start: Checkpoint | None, config: Config) -> Config:
    """A run that starts from a checkpoint takes its networks' shapes from there."""
    if start is None:
        return config
    shapes: dict[str, Any] = {
        "encoding": start.header.encoding,
        "hidden": start.network("policy").hidden,
        "critic_hidden": start.network("critic").hidden,
    }
    return dataclasses.replace(config, settings=dataclasses.replace(config.settings, **shapes))


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that no update is left half done.

    A second Ctrl-C does not wait, and leaves the last checkpoint as it was.
    """
    stop = threading.Event()

    def request(number: int, _frame: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, request)
                stack.callback(signal.signal, number, before)
        yield stop
