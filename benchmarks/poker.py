"""Train each algorithm on Kuhn and Leduc poker, and print OpenSpiel's exact exploitability."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from jugurk.training import Report, train

SEED = 2031
GAMES = ("kuhn_poker", "leduc_poker")
ALGORITHMS: dict[str, dict[str, Any]] = {
    # Poker's games are short, so NFSP needs no discount, and its paper has none.
    "nfsp": {"algorithm": "nfsp", "options": {"discount": 1.0}},
    # Pots make poker's returns noisy, so R-NaD takes smaller steps and averages over more of them.
    "rnad": {"algorithm": "rnad", "options": {"rate_factor": 1, "target_rate": 0.02, "rounds": 25}},
    "example": {"algorithm": "own_algorithm:QPG"},
    "ppo": {},
}


def row(name: str, game: str, seed: int) -> str:
    curve: list[float] = []
    games = steps = 0.0

    def note(report: Report) -> None:
        nonlocal games, steps
        games += (report.steps - steps) / report.curves["game/length"]
        steps = report.steps
        if "exact/exploitability" in report.curves:
            curve.append(report.curves["exact/exploitability"])

    began = time.process_time()
    with tempfile.TemporaryDirectory() as out:
        train(game, out, seed=seed, evaluations=4, threads=1, callback=note, **ALGORITHMS[name])
    seconds, shown = time.process_time() - began, ", ".join(f"{each:.3f}" for each in curve)
    return f"| {name} | {game} | {games / 1e6:.1f}M | {seconds:.0f} | {shown} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ALGORITHMS, default=list(ALGORITHMS))
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument("--seed", type=int, default=SEED)
    arguments = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    print("| algorithm | game | games | seconds | exploitability after each quarter |")
    print("| --- | --- | --- | --- | --- |")
    for name in arguments.only:
        for game in arguments.games:
            print(row(name, game, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
