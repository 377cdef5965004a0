"""A user's own network, loss, shaping or callback: found by its name, and named in errors."""

import contextlib
import pkgutil
from collections.abc import Iterator
from typing import Any


def name_of_part(part: Any) -> str:
    """`module:name` of a class or function, or of an object's class."""
    if isinstance(part, str):
        return part
    named = part if hasattr(part, "__qualname__") else type(part)
    return f"{named.__module__}:{named.__qualname__}"


def is_same_part(name: str, other: str) -> bool:
    """A script's own module is `__main__` one day, and imported by its name the next."""
    return name.rpartition(":")[2] == other.rpartition(":")[2]


def imported(setting: str, part: Any) -> Any:
    """The class or function itself. Only a name that the user gave may come here."""
    if isinstance(part, str):
        if ":" not in part:
            raise ValueError(f"unknown {setting} {part!r}; name your own as 'module:name'")
        with blamed(f"{setting} {part!r} could not be imported: it"):
            part = pkgutil.resolve_name(part)
    if not callable(part):
        raise TypeError(f"{setting} must be a class, a function or 'module:name', not {part!r:.80}")
    return part


@contextlib.contextmanager
def blamed(part: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{part} raised {type(error).__name__}: {error}") from error
