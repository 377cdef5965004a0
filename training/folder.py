"""A run's folder: its config, versions, checkpoints and curves."""

import contextlib
import json
import platform
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import filelock
from torch.utils.tensorboard import SummaryWriter

from ..agents.neural import checkpoint
from ..agents.neural.checkpoint import AGENT_FILE, Checkpoint
from ..common.files import write_atomically
from .config import FORMAT, Config, resolve

_LOCK = ".lock"
_LIBRARIES = ("jugurk", "torch", "numpy", "numba", "safetensors")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.toml"
        self._resume_file = path / "resume.safetensors"

    def require_free(self, resume: bool) -> None:
        """Refuse a folder that holds anything, unless it is a run to be resumed."""
        if not self.path.exists() or (resume and self.config_file.exists()):
            return
        if self.config_file.exists():
            raise FileExistsError(
                f"{self.path} already holds a run; choose another folder, or resume it"
            )
        if any(file.name != _LOCK and file.suffix != ".partial" for file in self.path.iterdir()):
            raise FileExistsError(f"{self.path} is not empty and holds no run; choose another")

    def require_same(self, config: Config) -> None:
        if self.config_file.exists():
            differences = config.differences(resolve(config.game, self.config_file))
            if differences:
                raise ValueError(f"cannot resume {self.path}: {'; '.join(differences)}")

    def saved_state(self, game: str) -> Checkpoint | None:
        if self._resume_file.exists():
            return checkpoint.load(self._resume_file, game)
        if (self.path / AGENT_FILE).exists():
            raise ValueError(f"cannot resume {self.path}: {self._resume_file.name} is missing")
        return None

    @contextlib.contextmanager
    def claimed(self, config: Config, resume: bool) -> Iterator[None]:
        """Hold the folder against other processes, and describe the run in it."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise FileExistsError(f"another process is training in {self.path}") from error
        with lock:
            self.require_free(resume)
            if not self.config_file.exists():
                write_atomically(self.config_file, config.as_toml())
                write_atomically(self.path / "versions.json", _versions(config.game))
            yield

    def curve_writer(self, saved_steps: int) -> SummaryWriter:
        """A writer whose points replace those that were logged after the last checkpoint."""
        if not any(self.path.glob("events.out.tfevents.*")):
            return SummaryWriter(self.path)
        # TensorBoard orders the files by their names, which give the time in whole seconds.
        time.sleep(1 - time.time() % 1)
        return SummaryWriter(self.path, purge_step=saved_steps + 1)

    def save(self, state: Checkpoint, agent: Checkpoint) -> None:
        state.save(self._resume_file)
        self.save_agent(agent)

    def save_agent(self, agent: Checkpoint) -> None:
        agent.save(self.path / AGENT_FILE)

    def keep_snapshot(self, agent: Checkpoint) -> None:
        snapshots = self.path / "snapshots"
        snapshots.mkdir(exist_ok=True)
        agent.save(snapshots / f"step-{agent.header.steps:012d}.safetensors")


def _versions(game: str) -> str:
    versions = {
        "format": FORMAT,
        "layout": checkpoint.layout_name(game),
        "python": platform.python_version(),
        **{library: metadata.version(library) for library in _LIBRARIES},
    }
    return json.dumps(versions, indent=2) + "\n"
