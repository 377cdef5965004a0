"""An added loss: does an Agurk agent play better if it must also predict its opponent's hand?

python examples/studies/hand_prediction.py runs/hand-prediction
"""

import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from jugurk.envs import agurk
from jugurk.evaluation import play_match
from jugurk.training import train


def predicting(weight: float, batch: Any, terms: dict[str, Tensor]) -> dict[str, Tensor]:
    ranks_held = batch.true_hands[:, 1].reshape(-1, 4, 13).amax(dim=1)
    error = binary_cross_entropy_with_logits(batch.head("ranks", 13), ranks_held)
    return terms | {"hand": weight * error}


def study(out: Path, size: float = 1.0) -> dict[float, Any]:
    rules, results = agurk.Rules(players=2, rounds=1), {}
    settings: dict[str, Any] = {"steps": round(8e5 * size), "batch": 4096, "evaluations": 0}
    # The optimiser trains the head at any weight, so the first only probes what is there anyway.
    for weight in (0.0001, 1.0):
        rows, loss = [], functools.partial(predicting, weight)
        for seed in range(3):
            run = train(
                "agurk", out / f"{weight}-{seed}", rules=rules, seed=seed, loss=loss, **settings
            )
            match = play_match(run, "heuristic", rules, games=round(10_000 * size), seed=2026)
            rows.append((run.results["loss/hand"] / weight, match.mean_return))
        results[weight] = means = np.mean(rows, axis=0)
        margins = stats.t.ppf(0.975, len(rows) - 1) * stats.sem(rows)
        print(f"weight {weight:<7} prediction error {means[0]:.3f} ± {margins[0]:.3f}", end=", ")
        print(f"return against heuristic {means[1]:+.3f} ± {margins[1]:.3f}")
    return results


if __name__ == "__main__":
    study(Path(sys.argv[1]))
