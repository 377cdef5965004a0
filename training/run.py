"""A training run from start to end: starting or resuming, logging, saving and stopping."""

import contextlib
import dataclasses
import functools
import math
import os
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..agents import Agent
from ..agents.neural.policy import NetworkPolicy
from ..common.files import users_path
from ..common.jobs.stopping import held_signals
from ..common.progress import progress_bar
from ..envs.core.game import GameRules
from .checks import check, replaced
from .config import Config, ConfigSource
from .curve_writer import CurveWriter
from .distributed import joined
from .folder import RunFolder
from .hardware import device_named
from .learner import Learner
from .starting import shaped_like, starting_point

__all__ = ["Report", "Run", "check", "train", "train_config"]

Reason = Literal["signal", "minutes", "callback"]
_REASONS: tuple[Reason, ...] = ("signal", "callback", "minutes")


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    steps: int
    seconds: float
    """Spent gathering and learning, over all the times that the run was resumed."""
    finished: bool
    """False if it stopped early. It can then be resumed."""
    results: dict[str, float] = dataclasses.field(hash=False)
    """The latest value of each curve that this call logged."""
    stopped_by: Reason | None = None

    def __fspath__(self) -> str:
        return str(self.folder)


class Report:
    """What a callback is given after each update. Curves that it adds are logged too."""

    def __init__(self, learner: Learner, curves: dict[str, float]) -> None:
        self.steps, self.progress, self.curves = learner.steps, learner.progress, curves
        self._saved, self._config, self._task = learner.agent(), learner.config, learner.task

    @functools.cached_property
    def agent(self) -> Agent | NetworkPolicy:
        """As it stood after this update. For poker it is a bare policy."""
        config, sizes = self._config, (self._task.observation_size, self._task.actions)
        policy = NetworkPolicy(self._saved, *sizes, network=config.part("network"))
        if not config.all_rules:
            return policy
        return Agent(f"step-{self.steps}", policy, config.all_rules[0], config.settings.seed)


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
    same form. `rules` and `settings`, the fields of `Settings`, override it. `network`, `loss`,
    `shaping`, `callback` and `opponents` take objects as well as names. Ctrl-C and SIGTERM
    save and stop, and `resume=True` continues exactly where the last checkpoint was made.
    """
    resolved = RunFolder(users_path(out)).config_for(game, config, rules, settings, resume)
    return train_config(resolved, out, resume, progress)


def train_config(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    progress: bool = True,
    pass_on_sigterm: bool = True,
    should_stop: Callable[[], bool] = bool,
) -> Run:
    """`should_stop` is asked after each update, and counts as a signal."""
    began, folder = time.monotonic(), RunFolder(users_path(out))
    folder.require_free(resume)
    saved = folder.saved_state(config.game)
    start = (saved or starting_point(config)) if config.settings.start_from else None
    asked, config = config, shaped_like(start, config)
    folder.require_same(config, saved)
    for name, reason in replaced(asked, config).items():
        warnings.warn(f"the setting {name} is not used: {reason}", stacklevel=3)
    callback, settings = config.part("callback"), config.settings
    deadline = began + 60 * (settings.minutes if settings.steps and settings.minutes else math.inf)

    with contextlib.ExitStack() as stack:
        holding = stack.enter_context(contextlib.ExitStack())
        ranks = stack.enter_context(joined(device_named(settings.device)))
        learner = Learner(config, start, ranks)
        if saved:
            learner.restore(saved)
        signals = holding.enter_context(held_signals(pass_on_sigterm))
        writer = None
        if ranks.is_first:
            stack.enter_context(folder.claimed(config, resume))
            if learner.progress < 1:
                writer = CurveWriter(folder.path, learner.steps)
            elif saved:
                # A kill may have come between the last checkpoint's two files.
                folder.catch_up(learner.agent())
        show = stack.enter_context(
            progress_bar(f"Training {config.game}", progress and bool(writer))
        )

        def reasons(curves: dict[str, float]) -> list[bool]:
            answer = callback(Report(learner, curves)) if callback and writer else None
            is_refused = isinstance(answer, bool | np.bool_) and not answer
            return [bool(signals) or should_stop(), is_refused, time.monotonic() > deadline]

        results, stopped_by = _learn(learner, folder, writer, show, reasons)
    finished = learner.progress == 1
    stopped_by = None if finished else stopped_by
    return Run(folder.path, learner.steps, learner.seconds, finished, results, stopped_by)


def _learn(
    learner: Learner,
    folder: RunFolder,
    writer: CurveWriter | None,
    show: Callable[[float, str], None],
    reasons_to_stop: Callable[[dict[str, float]], list[bool]],
) -> tuple[dict[str, float], Reason | None]:
    """Only the first rank has a `writer`, and only it touches the folder."""
    settings = learner.settings
    results: dict[str, float] = {}

    def save() -> float:
        state = learner.snapshot()
        if writer:
            folder.save(state, learner.agent())
        return time.monotonic() + settings.save_seconds

    show(learner.progress, "starting")
    next_save, reason = save(), None
    while (before := learner.progress) < 1 and not reason:
        try:
            curves = learner.iterate()
        except FloatingPointError as error:
            raise FloatingPointError(
                f"{error} after {learner.steps:,} steps; "
                f"{folder.path} keeps the last good checkpoint"
            ) from error
        is_milestone = settings.is_milestone(before, learner.progress)
        if writer and is_milestone:
            show(before, f"{_status(learner.steps, results | curves)}, evaluating")
            curves |= learner.evaluate()
            folder.keep_snapshot(learner.agent())
        *votes, is_due = learner.ranks.sums(
            [*reasons_to_stop(curves), time.monotonic() > next_save]
        )
        reason = next((name for name, vote in zip(_REASONS, votes, strict=True) if vote), None)
        if writer:
            writer.add(curves, learner.steps)
        results |= curves
        show(learner.progress, _status(learner.steps, results))
        if reason or is_due or is_milestone or learner.progress == 1:
            next_save = save()
    return results, reason


def _status(steps: int, results: dict[str, float]) -> str:
    parts = [f"{steps / 1e6:.1f}M steps, {results['speed/steps_per_second'] / 1e3:.0f}k/s"]
    if "versus/heuristic" in results:
        parts.append(f"{results['versus/heuristic']:+.2f} v heuristic")
    if "exact/exploitability" in results:
        parts.append(f"exploitability {results['exact/exploitability']:.3f}")
    return ", ".join(parts)
