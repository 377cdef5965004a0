"""Try each baseline's settings on jug-medium, and record the exact gains in tuning.json.

Trials that the file already has are skipped, so delete it to run them all again.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from jugurk.common.files import write_atomically
from jugurk.evaluation import exact_best_response
from jugurk.training import train
from jugurk.training.benchmark.protocol import Protocol
from jugurk.training.config.resolving import read_config

RECORD = Path(__file__).with_name("tuning.json")
SEED = 1001  # the benchmark's seeds end at 100
# A column is one trial, over the baseline's config. Later ones were chosen by the earlier ones.
TRIALS: dict[str, dict[str, list[Any]]] = {
    "plain-ppo": {
        "entropy": [0.05, 0.1, 0.1, 0.1],
        "final_entropy": [0.005, 0.02, 0.015, 0.02],
        "learning_rate": [5e-3, 5e-3, 2e-3, 8e-4],
        "final_learning_rate": [1e-4, 1e-4, 2e-5, 1e-5],
    },
    "baseline-magnet": {
        "entropy": [0.008, 0.04, 0.02, 0.02],
        "final_entropy": [0.002, 0.004, 0.004, 0.003],
        "magnet": [0.16, 0.16, 0.3, 0.3],
        "magnet_rate": [0.15, 0.15, 0.03, 0.012],
    },
    "baseline-league": {
        "entropy": [0.04, 0.04, 0.04, 0.04],
        "league.warm_up": [1_500_000, 1_000_000, 600_000, 1_000_000],
        "league.head_start": [0.42, 0.25, 0.15, 0.25],
        "league.agent.slowdown": [10, 10, 10, 20],
        "league.agent.entropy": [0.005, 0.01, 0.01, 0.005],
        "league.agent.trace": [0.7, 0.9, 0.9, 0.9],
    },
    "baseline-nfsp": {
        "options.anticipation": [0.1, 0.25, 0.5, 0.25],
        "options.exploration": [0.06, 0.02, 0.02, 0.02],
        "options.discount": [0.97, 0.99, 1.0, 0.99],
        "options.rate_factor": [4, 2, 2, 4],
        "options.reservoir": [200_000, 200_000, 400_000, 400_000],
    },
    "baseline-rnad": {
        "options.penalty": [0.2, 0.2, 0.1, 0.3],
        "options.rounds": [10, 10, 10, 15],
        "options.logit_limit": [2, 3, 4, 3],
        "options.rate_factor": [2, 1, 1, 1],
    },
}


def trials_of(config: str) -> list[dict[str, Any]]:
    columns = zip(*TRIALS[config].values(), strict=True)
    return [dict(zip(TRIALS[config], column, strict=True)) for column in columns]


def gain_of(config: str, trial: dict[str, Any]) -> float:
    task = Protocol.of("jug-medium")
    fixed: dict[str, Any] = {"steps": task.steps, "seed": SEED, "threads": 1, "evaluations": 0}
    with tempfile.TemporaryDirectory() as out:
        run = train("jug", out, read_config(config) | trial, rules=task.rules, **fixed)
        return exact_best_response(run, task.rules).gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    record = json.loads(RECORD.read_text("utf-8")) if RECORD.exists() else {}
    for config in parser.parse_args().only:
        done = record.setdefault(config, [])
        for trial in trials_of(config):
            if trial not in [each["settings"] for each in done]:
                done.append({"settings": trial, "gain": round(gain_of(config, trial), 4)})
                write_atomically(RECORD, json.dumps(record, indent=1) + "\n")
                print(config, done[-1], flush=True)


if __name__ == "__main__":
    main()
