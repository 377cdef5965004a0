"""A run's folder: its config, versions and checkpoints."""

import contextlib
import json
import platform
import tomllib
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from ..agents.neural import checkpoint
from ..agents.neural.checkpoint import AGENT_FILE, Checkpoint
from ..common.files import write_atomically
from ..envs.core.game import GameRules
from .config import FORMAT, PARTS, Config, ConfigSource, resolve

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

    def config_for(
        self,
        game: str,
        source: ConfigSource | None,
        rules: Mapping[str, Any] | GameRules | None,
        settings: Mapping[str, Any],
        resume: bool,
    ) -> Config:
        """A run that is resumed without a config goes by the folder's own."""
        self.require_free(resume)
        if source is None and resume and self.config_file.exists():
            source, stored = self.config_file, resolve(game, self.config_file)
            # There `minutes` limited one call, not the run.
            settings = {
                "callback": None,
                **({"minutes": None} if stored.settings.steps else {}),
                **settings,
            }
            for part in PARTS:
                if stored.is_users(part) and part not in settings:
                    raise ValueError(
                        f"{self.path} needs the {part} {getattr(stored.settings, part)}, and what "
                        f"a run's files name is never imported; give it as {part}= or --{part}"
                    )
        return resolve(game, source, rules, settings)

    def require_same(self, config: Config, saved: Checkpoint | None) -> None:
        """The checkpoint has the last word, because config.toml may have been edited."""
        sources: list[ConfigSource] = [self.config_file] if self.config_file.exists() else []
        if saved:
            sources.insert(0, _config_of(saved, config))
        for source in sources:
            if differences := config.differences(resolve(config.game, source)):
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
            for left_by_a_kill in self.path.rglob(".*.partial"):
                left_by_a_kill.unlink()
            if not self.config_file.exists():
                write_atomically(self.config_file, config.as_toml())
                write_atomically(self.path / "versions.json", _versions(config.game))
            yield

    def save(self, state: Checkpoint, agent: Checkpoint) -> None:
        state.save(self._resume_file)
        agent.save(self.path / AGENT_FILE)

    def catch_up(self, agent: Checkpoint) -> None:
        """Save the agent, unless its file is as recent."""
        file, header = self.path / AGENT_FILE, agent.header
        if not file.exists() or checkpoint.load(file, header.game).header.steps != header.steps:
            agent.save(file)

    def keep_snapshot(self, agent: Checkpoint) -> None:
        snapshots = self.path / "snapshots"
        snapshots.mkdir(exist_ok=True)
        agent.save(snapshots / f"step-{agent.header.steps:012d}.safetensors")


def _config_of(saved: Checkpoint, config: Config) -> dict[str, Any]:
    """Release 0.1 did not keep it, so there we take what its checkpoint does show."""
    document = tomllib.loads(saved.header.progress.get("config") or config.as_toml())
    if "config" not in saved.header.progress:
        document["rules"], *document["also"] = saved.header.rules
        for setting, network in (("hidden", "policy"), ("critic_hidden", "critic")):
            document[setting] = saved.widths(network)[1:-1]
        if moments := saved.group("optimiser0"):
            document["optimiser"] = "soap" if "left" in moments else "adam"
    return document


def _versions(game: str) -> str:
    versions = {
        "format": FORMAT,
        "layout": checkpoint.layout_name(game),
        "python": platform.python_version(),
        **{library: metadata.version(library) for library in _LIBRARIES},
    }
    return json.dumps(versions, indent=2) + "\n"
