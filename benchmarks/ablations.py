"""Change one thing in Jug's training, and see what a learned and an exact best response gain."""

import argparse
import statistics
from pathlib import Path
from typing import Any

from jugurk.envs import jug
from jugurk.evaluation import exact_best_response, play_match
from jugurk.training import exploit, train

SEED = 2026
CHANGES: dict[str, dict[str, Any]] = {
    "every-part": {},
    "blind-critic": {"critic_sees_cards": False},
    "no-action-values": {"action_values": False},
    "no-averaging": {"averaging": 0},
    "adam": {"optimiser": "adam"},
    "no-magnet": {"magnet": 0},
    "no-hoards": {"hoards": 0},
    "plain-encoding": {"encoding": "plain"},
}


def figures(name: str, seed: int, arguments: argparse.Namespace) -> tuple[float, float, float]:
    rules, out = jug.Rules(), arguments.out / f"{name}-{seed}"
    settings = CHANGES[name] | {"sample_share": 1, "seed": seed, "evaluations": 0, "threads": 1}
    run = train("jug", out / "full", "self-play", steps=arguments.steps, resume=True, **settings)
    small = train("jug", out / "small", "jug-small", resume=True, **settings)
    attack: dict[str, Any] = {"steps": arguments.exploiter_steps, "evaluations": 0, "threads": 1}
    return (
        play_match(run, "heuristic", rules, 20_000, SEED).mean_return,
        exploit(run, rules, start="victim", games=20_000, seed=SEED, **attack).gain,
        exact_best_response(small, jug.SMALL).gain,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=24_000_000)
    parser.add_argument("--exploiter-steps", type=int, default=4_000_000)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    arguments = parser.parse_args()
    print("| change | against `heuristic` | the exploiter's gain | exact, in `jug.SMALL` |")
    print("| --- | --- | --- | --- |")
    for name in arguments.only:
        runs = [figures(name, seed, arguments) for seed in range(arguments.seeds)]
        cells = map(over_seeds, zip(*runs, strict=True), ("+.3f", "+.3f", ".4f"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def over_seeds(values: tuple[float, ...], form: str) -> str:
    ends = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    return f"{statistics.mean(values):{form}}{ends}"


def shown(mean: float, interval: tuple[float, float]) -> str:
    return f"{mean:+.3f} ± {max(mean - interval[0], interval[1] - mean):.3f}"


if __name__ == "__main__":
    main()
