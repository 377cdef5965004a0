"""What can two players gain by colluding in four-player Jug, side by side or across the table?

python examples/studies/collusion.py runs/collusion
"""

import sys
from pathlib import Path

from jugurk.envs import jug
from jugurk.evaluation import play_lineup
from jugurk.training import train

RULES = jug.Rules(players=4)
NEIGHBOURS = ["pair", "pair", "trained", "trained"]
ACROSS = ["pair", "trained", "pair", "trained"]
# Without a team, the same learner sits in two seats, and each plays for itself.
TABLES = {
    "rivals": {"seats": NEIGHBOURS},
    "neighbours": {"seats": NEIGHBOURS, "teams": [[0, 1]]},
    "across": {"seats": ACROSS, "teams": [[0, 2]]},
}


def study(out: Path, size: float = 1.0) -> dict[str, float]:
    small = {"steps": round(2e6 * size), "tables": 512, "batch": 4096, "minibatches": 4}
    totals = {}
    for name, lineup in TABLES.items():
        players = {"learners": {"pair": {}}, "lineups": [lineup]}
        train("jug", out / name, rules=RULES, hoards=0, evaluations=0, **players, **small)
        seats = [out / name / seat if seat == "pair" else seat for seat in lineup["seats"]]
        result = play_lineup(seats, RULES, games=round(10_000 * size), seed=2026)
        own = [place for place, seat in enumerate(lineup["seats"]) if seat == "pair"]
        totals[name] = sum(result.returns[place] for place in own)
        for place in own:
            mean, (low, high) = result.returns[place], result.intervals[place]
            print(f"{name:11} seat {place}  {mean:+.3f} ({low:+.3f} to {high:+.3f})")
    return totals


if __name__ == "__main__":
    study(Path(sys.argv[1]))
