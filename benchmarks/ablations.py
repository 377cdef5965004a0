"""Change one thing in Jug's default training, and see what an exploiter gains."""

import argparse
from pathlib import Path
from typing import Any

from jugurk.envs import jug
from jugurk.evaluation import play_match
from jugurk.training import exploit, train

SEED = 2026
CHANGES: dict[str, dict[str, Any]] = {
    "default": {},
    "plain-ppo": {"config": "plain-ppo"},
    "plain-encoding": {"encoding": "plain"},
    "blind-critic": {"critic_sees_cards": False},
    "no-action-values": {"action_values": False},
    "adam": {"optimiser": "adam"},
    "no-magnet": {"magnet": 0},
    "no-hoards": {"hoards": 0},
    "no-averaging": {"averaging": 0},
    "larger-batch": {"batch": 131_072},
    "league": {"opponent_share": 0.25},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--steps", type=int, default=8_000_000)
    parser.add_argument("--exploiter-steps", type=int, default=3_000_000)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    arguments = parser.parse_args()
    rules, out = jug.Rules(), arguments.out

    print("| change | against `heuristic` | the exploiter's gain |\n| --- | --- | --- |")
    for name in arguments.only:
        settings = CHANGES[name] | {"steps": arguments.steps, "evaluations": 3, "resume": True}
        if name == "league":
            # The default run's past selves and its exploiter, so that row must come first.
            found = (*out.glob("default/snapshots/*"), out / "default" / "exploiter.safetensors")
            settings["opponents"] = sorted(map(str, found))
        run = train("jug", out / name, **settings)
        match = play_match(run, "heuristic", rules, 20_000, SEED)
        best = exploit(run, rules, steps=arguments.exploiter_steps, games=20_000, seed=SEED)
        best.exploiter.policy.checkpoint.save(run.folder / "exploiter.safetensors")
        cells = (shown(match.mean_return, match.interval), shown(best.gain, best.interval))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def shown(mean: float, interval: tuple[float, float]) -> str:
    return f"{mean:+.3f} ± {max(mean - interval[0], interval[1] - mean):.3f}"


if __name__ == "__main__":
    main()
