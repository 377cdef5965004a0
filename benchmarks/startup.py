"""Seconds to import and reset an environment in a fresh process, with a warm kernel cache."""

import argparse
import statistics
import subprocess
import sys
import time

BASELINE = "importing Numba and PettingZoo"
PROGRAMS = {
    BASELINE: "import numba, pettingzoo",
    "Jug": "from jugurk.envs import jug; env = jug.env(); env.reset(); env.last()",
    "Agurk": "from jugurk.envs import agurk; env = agurk.env(); env.reset(); env.last()",
}


def seconds(program: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="timed processes for each row")
    runs = parser.parse_args().runs
    medians = {}
    for name, program in PROGRAMS.items():
        seconds(program)  # fills the caches
        medians[name] = statistics.median(seconds(program) for _ in range(runs))
    print("| process | seconds | ratio |\n| --- | --- | --- |")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} | {median / medians[BASELINE]:.1f} |")


if __name__ == "__main__":
    main()
