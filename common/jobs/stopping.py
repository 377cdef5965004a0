"""Ctrl-C and SIGTERM, held back until a run has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def held_signals(pass_on_sigterm: bool) -> Iterator[set[int]]:
    """Gives the set of signals that have come. A second Ctrl-C does not wait.

    Afterwards SIGTERM does what it would have done, which is usually to end the process.
    """
    received: set[int] = set()

    def note(number: int, _frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.add(number)

    try:
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    # None is a handler that Python did not install, and could not put back.
                    if signal.getsignal(number) is not None:
                        stack.callback(signal.signal, number, signal.signal(number, note))
            yield received
    finally:
        if pass_on_sigterm and signal.SIGTERM in received:
            signal.raise_signal(signal.SIGTERM)
