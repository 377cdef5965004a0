"""Keeps what the commands print from being taken for commands by the terminal."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from ..common.documents import printable

_OWN_MODULES = __name__.partition(".")[0] + "."
_WITHOUT_LAYOUT = re.compile(r"[^\n\t]+")


class ReaderLeftError(BrokenPipeError):
    """Nobody reads the output any more, as after `| head`."""


@contextlib.contextmanager
def escaped_output() -> Iterator[None]:
    """Within it, all that jugurk prints has its control characters spelled out, as in `\\x1b`.

    Such characters come from the names of files and agents, and from servers' errors.
    """
    stdout, stderr = sys.stdout, sys.stderr
    # A stream is `None` if it was closed before Python started.
    with (
        contextlib.redirect_stdout(stdout and _EscapingStream(stdout)),
        contextlib.redirect_stderr(stderr and _EscapingStream(stderr)),
    ):
        yield


class _EscapingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        # Rich, tqdm and users' agents write escape codes on purpose, to draw bars and colours.
        writer = sys._getframe(1).f_globals.get("__name__", "")
        if writer.startswith(_OWN_MODULES):
            text = _WITHOUT_LAYOUT.sub(lambda words: printable(words[0]), text)
        with _as_reader_left():
            return self._stream.write(text)

    def flush(self) -> None:
        with _as_reader_left():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _as_reader_left() -> Iterator[None]:
    """Any other broken pipe is a failure, which the user must be told of."""
    try:
        yield
    except BrokenPipeError as error:
        raise ReaderLeftError(*error.args) from None
