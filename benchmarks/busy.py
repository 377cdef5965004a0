"""Whole `jugurk train` commands on two cores: alone, on one thread, and two at once."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import harness


def seconds_for(runs: int, *words: str) -> float:
    cores = sorted(os.sched_getaffinity(0))[-2:]
    # Such variables would choose the threads, and the default is what is timed.
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "jugurk.cli", "train", *words],
                cwd=folder,
                env=environment,
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
                stdout=subprocess.DEVNULL,
            )
            for _ in range(runs)
        ]
        if {process.wait() for process in processes} != {0}:
            sys.exit("jugurk train failed")
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=harness.GAMES, default=["jug"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--steps", default="2e6")
    arguments = parser.parse_args()
    rows = []
    for game in arguments.games:
        seconds_for(1, game, "--steps", "1")
        words = game, "--config", "self-play", "--steps", arguments.steps
        times = [
            (
                seconds_for(1, *words),
                seconds_for(1, *words, "--threads", "1"),
                seconds_for(2, *words),
            )
            for _ in range(arguments.repeats)
        ]
        columns = zip(*((one, single / one, two / one) for one, single, two in times), strict=True)
        rows.append((game.title(), *map(harness.spread, columns)))
    heads = ("game", "seconds alone", "with `--threads 1`, times that", "two at once, times that")
    harness.print_table(heads, rows)


if __name__ == "__main__":
    main()
