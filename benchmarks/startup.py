"""Seconds that a fresh process needs to get going, beside the imports that it cannot avoid."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import harness


class Start(NamedTuple):
    what: str
    arguments: tuple[str, ...]
    """Python's."""
    has_empty_cache: bool = False


def importing(modules: str) -> Start:
    return Start(f"`import {modules}`", ("-c", f"import {modules}"))


def first_observation(game: str) -> Start:
    program = f"from jugurk.envs import {game}; env = {game}.env(); env.reset(); env.last()"
    return Start(f"{game.title()}'s first observation", ("-c", program))


def command(line: str, has_empty_cache: bool) -> Start:
    what = f"`jugurk {line}`" + ", on an empty kernel cache" * has_empty_cache
    return Start(what, ("-m", "jugurk.cli", *line.split()), has_empty_cache)


TOURNAMENT = "tournament jug trained heuristic"
GROUPS = {
    "environments": (importing("numba, pettingzoo"), *map(first_observation, harness.GAMES)),
    "tournament": (importing("torch"), command(TOURNAMENT, True), command(TOURNAMENT, False)),
}
"""The others of a group are compared with its first."""


def seconds(start: Start) -> float:
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | ({"NUMBA_CACHE_DIR": empty} if start.has_empty_cache else {})
        began = time.perf_counter()
        process = subprocess.run(
            [sys.executable, *start.arguments], env=variables, capture_output=True, text=True
        )
        if process.returncode:
            sys.exit(f"{process.stderr}\n{start.what} failed.")
        return time.perf_counter() - began


def rows_of(starts: tuple[Start, ...], repeats: int) -> list[list[str]]:
    for start in starts:
        if not start.has_empty_cache:
            seconds(start)  # fills the caches
    baselines, *others = zip(*([*map(seconds, starts)] for _ in range(repeats)), strict=True)
    return [
        [
            start.what,
            harness.spread(times),
            starts[0].what,
            harness.spread([own / base for own, base in zip(times, baselines, strict=True)]),
        ]
        for start, times in zip(starts[1:], others, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N")
    arguments = parser.parse_args()
    rows = [row for group in arguments.rows for row in rows_of(GROUPS[group], arguments.repeats)]
    harness.print_table(("process", "seconds", "beside", "times as long"), rows)


if __name__ == "__main__":
    main()
