"""Check training on a GPU, and time it beside the CPU. It takes about ten minutes."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from harness import print_table

from jugurk.training import train

ROUNDS = {"config": "league-long", "league": {"warm_up": 0, "round_steps": 2_000_000}}
LARGE_BATCH = {"tables": 32_768, "batch": 524_288}
WORK: dict[str, dict[str, Any]] = {
    "the default league": ROUNDS | {"config": "league-wide"},
    "`league-long`": ROUNDS,
    "`league-long`, large batch": ROUNDS | LARGE_BATCH,
    "an attack on `trained`": {"config": "exploiter", "opponents": ["trained"], "history": 32},
    "self-play, `lstm`": {"config": "self-play", "network": "lstm"},
    "self-play, layers of 1,024": {"config": "self-play", "hidden": [1024, 1024]},
}


def rate(seconds: float, **settings: Any) -> float:
    """Steps a second while gathering and learning, after a first run has warmed everything up."""
    settings |= {"progress": False, "evaluations": 0, "steps": 10**9}
    with tempfile.TemporaryDirectory() as folder:
        train("jug", f"{folder}/warm-up", minutes=seconds / 300, **settings)
        run = train("jug", f"{folder}/run", minutes=seconds / 60, **settings)
    return run.steps / run.seconds


def rows(seconds: float, device: str, cores: int) -> Iterator[list[str]]:
    machines = [("cpu", 1), ("cpu", cores), (device, min(cores, 2)), (device, cores)]
    for name, settings in WORK.items():
        rates = [rate(seconds, device=on, threads=threads, **settings) for on, threads in machines]
        yield [name, *(f"{each:,.0f}" for each in rates)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for each cell")
    parser.add_argument("--device", default="cuda", help="'cpu' tries the script without a GPU")
    arguments = parser.parse_args()
    if arguments.device != "cpu":
        if not torch.cuda.is_available():
            sys.exit("PyTorch finds no GPU")
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", flush=True)
        tests = Path(__file__).parents[1] / "tests/training/test_gpu.py"
        subprocess.run([sys.executable, "-m", "pytest", "-q", tests], check=True)
    cores = len(os.sched_getaffinity(0))
    heads = ["steps a second", "one core", f"{cores} cores", "GPU and two", f"GPU and {cores}"]
    print_table(heads, rows(arguments.seconds, arguments.device, cores))


if __name__ == "__main__":
    main()
