"""Score the built-in agents or the baselines on the benchmark, and remake the leaderboards.

Each result is kept in the package as soon as it is known. A stopped run goes on where it was.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from jugurk import agents
from jugurk.agents.origins import origin_of
from jugurk.common.files import write_atomically
from jugurk.training.benchmark import TASKS, Benchmark, run_benchmark
from jugurk.training.benchmark.baselines import BASELINES, PUBLISHED
from jugurk.training.benchmark.protocol import Protocol

AGENTS = ["trained", "trained-v0", "heuristic"]
GENERATE = Path(__file__).parents[1] / "docs" / "generate.py"


def score_agent(task: str, name: str, out: Path, **options) -> Benchmark:
    # New weights behind the same name get a new folder.
    origin = origin_of(agents.make(name, Protocol.of(task).rules))
    folder = f"{name}-{origin.checksum[:8]}" if origin else name
    return run_benchmark(task, name, out=out / task / folder, resume=True, **options)


def score_baseline(task: str, name: str, out: Path, **options) -> Benchmark:
    return run_benchmark(task, config=name, out=out / task / name, resume=True, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("agents", "baselines"))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--only", nargs="+", choices=[*AGENTS, *BASELINES], help="not all of them")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="for the work (runs)")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    if arguments.kind == "agents":
        known, score, prefix = AGENTS, score_agent, "agent-"
    else:
        known, score, prefix = list(BASELINES), score_baseline, ""
    names = arguments.only or known
    if not set(names) <= set(known):
        parser.error(f"the {arguments.kind} are {', '.join(known)}")
    options = {"workers": arguments.workers, "device": arguments.device}
    for task in arguments.tasks:
        for name in names:
            result = score(task, name, arguments.out, **options)
            (PUBLISHED / task).mkdir(exist_ok=True)
            write_atomically(PUBLISHED / task / f"{prefix}{name}.json", result.to_json())
            print(f"{task}: {result.label} gives up {result.gain:+.3f}", flush=True)
    subprocess.run([sys.executable, GENERATE], check=True)


if __name__ == "__main__":
    main()
