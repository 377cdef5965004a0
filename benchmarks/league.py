"""Train Jug's default agent, and attack it with a fresh exploiter.

python benchmarks/league.py runs/league --seed 1 --rules players=4
"""

import argparse
import time
import tomllib

from jugurk.envs import jug
from jugurk.evaluation import play_match
from jugurk.training import exploit, train

FRESH_SEED = 2030


def assignments(words: list[str]) -> dict:
    return {
        word.partition("=")[0]: tomllib.loads(f"x={word.partition('=')[2]}")["x"] for word in words
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--config", help="in place of the default")
    parser.add_argument("--rules", nargs="*", default=[], metavar="NAME=X")
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=X", help="other settings")
    parser.add_argument("--attack", nargs="*", default=[], metavar="NAME=X", help="the exploiter's")
    arguments = parser.parse_args()
    rules, settings = jug.Rules(**assignments(arguments.rules)), assignments(arguments.set)

    began, cpu = time.monotonic(), time.process_time()
    settings |= {"seed": arguments.seed, "resume": True, "progress": False}
    run = train("jug", arguments.out, arguments.config, rules=rules, **settings)
    minutes, cpu = (time.monotonic() - began) / 60, (time.process_time() - cpu) / 60
    print(f"{run.steps / 1e6:.0f}M steps in {minutes:.1f} minutes, {cpu:.1f} of CPU")

    match = play_match(run, "heuristic", rules, 40_000, FRESH_SEED, progress=False)
    print(
        "against heuristic {:+.3f} ({:+.3f} to {:+.3f})".format(match.mean_return, *match.interval)
    )
    attack = {"steps": 30_000_000, "seed": FRESH_SEED} | assignments(arguments.attack)
    found = exploit(run, rules, progress=False, **attack)
    length = play_match(found.exploiter, run, rules, 2000, FRESH_SEED, progress=False).mean_length
    print(
        f"its games last {length:.0f} steps; its curve is",
        *(f"{point.gain:+.2f}" for point in found.curve),
    )
    print("the exploiter gains {:+.3f} ({:+.3f} to {:+.3f})".format(found.gain, *found.interval))


if __name__ == "__main__":
    main()
