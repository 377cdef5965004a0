"""Train a lie detector on one agent's games. Does it still work on another agent?

python examples/studies/lie_detector.py runs/lie-detector
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from jugurk.envs import jug
from jugurk.evaluation import write_dataset

AGENTS = ["heuristic", "trained-v0"]


def lays(agent: str, out: Path, games: int, seed: int) -> tuple[Any, Any, Any]:
    """The clues that each answering seat had, whether the lay was a lie, and its game."""
    dataset = write_dataset(agent, jug.Rules(), out / f"{agent}-{seed}", games, seed, resume=True)
    rows = pd.read_parquet(dataset, filters=[("answering", "==", True)])
    observations = np.stack(rows.observation)
    seen = {name: observations[:, place] for name, place in jug.layout.items()}
    claimed = np.tile(seen["claim"], 4) * seen["suit"].repeat(13, axis=1)
    own = (claimed * (seen["hand"] + seen["laid"])).sum(axis=1)
    held = [np.rint(52 * seen["hand_before"][:, 0]) == cards for cards in range(1, 6)]
    clues = [
        own,
        seen["shows_tell"],
        seen["draws"][:, 1],
        10 * seen["pile"],
        *held,
        np.ones(len(rows)),
    ]
    return np.column_stack(clues), rows.true_lie.to_numpy(bool), rows.game.to_numpy()


def logistic_loss(weights: Any, clues: Any, lies: Any) -> Any:
    return np.logaddexp(0, clues @ weights * np.where(lies, -1, 1)).mean()


def area_under_curve(scores: Any, lies: Any) -> Any:
    return stats.mannwhitneyu(scores[lies], scores[~lies]).statistic / lies.sum() / (~lies).sum()


def study(out: Path, size: float = 1.0) -> dict[tuple[str, str], float]:
    tests, areas = {agent: lays(agent, out, round(10_000 * size), 2026) for agent in AGENTS}, {}
    for teacher in AGENTS:
        clues, lies, _ = lays(teacher, out, round(10_000 * size), seed=0)
        weights = optimize.minimize(logistic_loss, np.zeros(clues.shape[1]), (clues, lies)).x
        for agent, (clues, lies, games) in tests.items():
            tenths = [games % 10 == tenth for tenth in range(10)]
            each = [area_under_curve(clues[own] @ weights, lies[own]) for own in tenths]
            area = areas[teacher, agent] = float(np.mean(each))
            margin = stats.t.ppf(0.975, 9) * stats.sem(each)
            print(f"trained on {teacher:11} tested on {agent:11} AUC {area:.3f} ± {margin:.3f}")
    return areas


if __name__ == "__main__":
    study(Path(sys.argv[1]))
