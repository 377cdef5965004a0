"""Runs jobs in this process, in worker processes or on Ray, and yields their results in order."""

import collections
import contextlib
import functools
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar

import loky

from ..common.options import one_of, whole_number

Engine = Literal["local", "ray"]
ENGINES = ("local", "ray")
MAX_WORKERS = 1024
Result = TypeVar("Result")

_QUEUED_FOR_EACH_WORKER = 8
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Pool(NamedTuple):
    submit: Callable[[Callable[[], Any]], Any]
    collect: Callable[[Any], Any]
    workers: int


def check_engine(engine: str, workers: int | None) -> None:
    one_of("engine", engine, ENGINES)
    if workers is not None:
        whole_number("workers", workers, 1, MAX_WORKERS)


def run_jobs(
    jobs: Iterable[Callable[[], Result]],
    count: int,
    engine: Engine,
    workers: int | None,
    threads: int = 1,
) -> Generator[Result, None, None]:
    """The results of `count` jobs of `threads` threads each. Closing this stops the workers.

    A job's exception is raised in its turn, so every earlier job has been delivered by then.
    """
    workers = min(workers or max(loky.cpu_count() // threads, 1), count)
    if not count or (engine == "local" and workers == 1):
        yield from map(_run_aside, jobs)
        return
    variables = dict.fromkeys(_THREAD_VARIABLES, str(threads))
    if engine == "ray":
        # Imported here, as Ray is an extra.
        from .ray_pool import ray_pool

        opened = ray_pool(workers, threads, variables)
    else:
        opened = _process_pool(workers, variables)
    with opened as pool:
        queued: collections.deque[Any] = collections.deque()
        for job in jobs:
            queued.append(pool.submit(functools.partial(_run_aside, job)))
            if len(queued) > _QUEUED_FOR_EACH_WORKER * pool.workers:
                yield pool.collect(queued.popleft())
        yield from map(pool.collect, queued)


def _run_aside(job: Callable[[], Result]) -> Result:
    """Whatever a user's agent prints must not end up among the results."""
    with contextlib.redirect_stdout(sys.stderr):
        return job()


@contextlib.contextmanager
def _process_pool(workers: int, variables: dict[str, str]) -> Iterator[Pool]:
    # Unlike the standard pool, loky needs no `__main__` guard and can send a notebook's classes.
    executor = loky.ProcessPoolExecutor(
        workers, env=variables, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        yield Pool(executor.submit, lambda future: future.result(), workers)
    except pickle.PicklingError as error:
        raise TypeError(
            "an agent cannot be pickled for the workers; give its factory instead, or workers=1"
        ) from error
    except loky.BrokenProcessPool as error:
        raise ChildProcessError(f"a worker died: {error}") from error
    finally:
        executor.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
