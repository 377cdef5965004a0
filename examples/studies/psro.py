"""PSRO (Lanctot et al., 2017): answer the population's Nash mixture, join it, and repeat.

python examples/studies/psro.py runs/psro
"""

import math
import sys
from pathlib import Path

from jugurk.envs import jug
from jugurk.evaluation import play_match, play_tournament
from jugurk.training import train


def study(out: Path, size: float = 1.0, rounds: int = 5) -> list[float]:
    rules, games, steps = jug.Rules(), round(4000 * size), round(2_400_000 * size)
    population, gains = ["dumper", "never-calls", "calls-extra"], []
    for number in range(1, rounds + 1):
        ratings = play_tournament(population, rules, games, workers=1).ratings
        mixture = {row["agent"]: row["nash_weight"] for row in ratings if row["nash_weight"] > 0.01}
        answer = out / f"round-{number}"
        train(
            "jug", answer, "exploiter", opponents=mixture, steps=steps, evaluations=0, seed=number
        )
        population.append(str(answer))

        # What the answer wins from the mixture is a lower bound on the mixture's exploitability.
        gain = variance = 0.0
        for agent, weight in mixture.items():
            match = play_match(answer, agent, rules, games, seed=2026)
            share = weight / sum(mixture.values())
            gain += share * match.mean_return
            variance += (share * (match.interval[1] - match.interval[0]) / 2) ** 2
        shares = ", ".join(f"{Path(agent).name} {weight:.0%}" for agent, weight in mixture.items())
        print(f"round {number} gains {gain:+.3f} ± {math.sqrt(variance):.3f} from {shares}")
        gains.append(gain)
    return gains


if __name__ == "__main__":
    study(Path(sys.argv[1]))
