"""Reading and writing users' files without losing any."""

import errno
import io
import os
import time
import tomllib
import uuid
import warnings
from pathlib import Path
from typing import Any

MAX_CONFIG_BYTES = 1_000_000
# Windows' errors for "access is denied" and "another process is using the file".
_HELD_OPEN = (5, 32)
_RETRY_SECONDS, _WARN_SECONDS, _GIVE_UP_SECONDS = 0.05, 2, 120


def users_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` would raise for a folder named `~runs`."""
    return Path(os.path.expanduser(path))


def write_atomically(path: Path, content: bytes | str, durable: bool = True) -> None:
    """Write all of `content` or leave `path` as it was, even if the process is killed.

    A `durable` write also outlasts a power cut.
    """
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace_file(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def replace_file(source: Path, target: Path) -> None:
    """Windows cannot replace a file that any program has open, so wait for it to be closed."""
    for attempt in range(round(_GIVE_UP_SECONDS / _RETRY_SECONDS)):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN or target.is_dir():
                raise
        if attempt == round(_WARN_SECONDS / _RETRY_SECONDS):
            warnings.warn(f"waiting for another program to close {target}", stacklevel=1)
        time.sleep(_RETRY_SECONDS)
    reason = f"another program has kept the file open for {_GIVE_UP_SECONDS} seconds"
    raise PermissionError(errno.EACCES, reason, str(target))


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file's text, with any line ends and with or without a byte-order mark."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_CONFIG_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from error
