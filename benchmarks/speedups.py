"""Time each hand-written speed-up of the batch beside the plain way, in turns in one process."""

import contextlib
import importlib
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import harness

from jugurk.common.compiler import inlined, kernel
from jugurk.common.crew import Crew
from jugurk.envs import batch as batch_module
from jugurk.envs.core import stepping

TABLES = 4096
Work = Callable[[], Any]


class PlainPool:
    """Stands in for `Crew`: an equal part of the rows for each thread, the caller among them."""

    def __init__(self, job: Callable[..., None], rows: int, threads: int, arguments: Any) -> None:
        edges = [rows * part // threads for part in range(threads + 1)]
        self._job, self._pool = job, ThreadPoolExecutor(threads)
        self._parts = [(first, last, arguments) for first, last in itertools.pairwise(edges)]

    def run(self) -> None:
        others = [self._pool.submit(self._job, *part) for part in self._parts[1:]]
        self._job(*self._parts[0])
        for other in others:
            other.result()


@inlined
def _no_prefetch(history: Any, table: int, seat: int = 0) -> None:
    pass


@kernel
def _no_work(first: int, last: int, arguments: Any) -> None:
    pass


@contextlib.contextmanager
def without_prefetches() -> Iterator[None]:
    with (
        mock.patch.object(stepping, "_look_ahead", _no_prefetch),
        mock.patch.object(stepping, "prefetch_history", _no_prefetch),
        mock.patch.object(batch_module, "compile_step", stepping.compile_step.__wrapped__),
    ):
        yield


def random_play(game: str, tables: int, **options: Any) -> Work:
    """Compiled, and past the games' first moves, which are not typical."""
    batch = importlib.import_module(f"jugurk.envs.{game}").batch(tables, seed=0, **options)
    batch.reset()
    for _ in range(50):
        batch.step_randomly()
    return batch.step_randomly


def seconds_a_call(work: Work, clock: Callable[[], float], seconds: float) -> float:
    work()
    calls, began = 0, clock()
    while (elapsed := clock() - began) < seconds:
        work()
        calls += 1
    return elapsed / calls


def compared(ours: Work, plain: Work, clock: Callable[[], float], arguments: Any) -> list[str]:
    """The least microseconds that a call of each took, and how many times as fast ours is."""
    pairs = [
        [seconds_a_call(work, clock, arguments.seconds) for work in (ours, plain)]
        for _ in range(arguments.repeats)
    ]
    least = [f"{1e6 * min(side):,.0f}" for side in zip(*pairs, strict=True)]
    return [*least, harness.spread([theirs / own for own, theirs in pairs], "{:.3g}×".format)]


def prefetch_rows(arguments: Any) -> Iterator[list[str]]:
    for game in arguments.games:
        ours = random_play(game, TABLES, history=32)
        with without_prefetches():
            plain = random_play(game, TABLES, history=32)
        what = f"prefetching: {game.title()}, `history=32`, {TABLES:,} tables"
        yield [what, *compared(ours, plain, time.process_time, arguments)]


def thread_rows(arguments: Any) -> Iterator[list[str]]:
    ours, plain = (kind(_no_work, TABLES, 2, ()).run for kind in (Crew, PlainPool))
    yield ["two threads: no work", *compared(ours, plain, time.perf_counter, arguments)]
    for game, tables in itertools.product(arguments.games, (TABLES // 4, TABLES, 10 * TABLES)):
        ours = random_play(game, tables, threads=2, dtype="uint8")
        with mock.patch.object(batch_module, "Crew", PlainPool):
            plain = random_play(game, tables, threads=2, dtype="uint8")
        what = f"two threads: {game.title()}, `uint8`, {tables:,} tables"
        yield [what, *compared(ours, plain, time.perf_counter, arguments)]


def main() -> None:
    groups = {"prefetching": prefetch_rows, "threads": thread_rows}
    parser = harness.command_line(__doc__, 0.1, "for one timing")
    parser.add_argument("--rows", nargs="+", choices=groups, default=list(groups))
    parser.set_defaults(repeats=7)
    arguments = parser.parse_args()
    rows = [row for group in arguments.rows for row in groups[group](arguments)]
    harness.print_table(("speed-up", "µs a step", "the plain way", "gain"), rows)


if __name__ == "__main__":
    main()
