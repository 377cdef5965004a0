"""What does honesty cost? Fine an agent for each lie as it trains, and measure what it becomes.

python examples/studies/honesty.py runs/honesty
"""

import sys
from pathlib import Path

from jugurk.training.sweep import Sweep, plot_sweep, run_sweep

GRID = {"shaping.lie": [0.0, -0.3, -1.0], "seed": [0, 1, 2]}
COLUMNS = ["behaviour.lies", "behaviour.several", "mean_return", "exploiter_gain"]


def study(out: Path, size: float = 1.0, workers: int | None = None) -> Sweep:
    small = {"tables": 512, "batch": 8192, "evaluations": 0}
    attack = {"steps": round(1_500_000 * size), "games": round(2000 * size), "start": "fresh"}
    plan = {
        "game": "jug",
        "steps": round(1_400_000 * size),
        **small,
        "grid": GRID,
        # Both judges count the game's own reward, without the fines.
        "evaluation": {"opponent": "trained-v0", "games": round(4000 * size)},
        "exploiter": small | attack,
    }
    sweep = run_sweep(plan, out, resume=True, workers=workers, progress=True)
    for column in COLUMNS:
        for row in sweep.over_seeds(column):
            price, mean, (low, high) = row["shaping.lie"], row["mean"], row["interval"]
            print(f"{column:18} {price:5}  {mean:+.3f} ({low:+.3f} to {high:+.3f})")
    plot_sweep(sweep, "shaping.lie", COLUMNS).savefig(out / "honesty.png")
    return sweep


if __name__ == "__main__":
    study(Path(sys.argv[1]))
