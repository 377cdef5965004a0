"""Libraries that only some features need."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around an import, so that a missing library is named with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{feature} needs {error.name}, from jugurk's {extra!r} extra: "
            f"pip install 'jugurk[{extra}]', or in a clone pip install '.[{extra}]'",
            name=error.name,
        ) from error
