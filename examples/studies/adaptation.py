"""A network that adapts to its opponent over a series of games: what it wins, and how safe it is.

python examples/studies/adaptation.py runs/adaptation
"""

import sys
from pathlib import Path

from jugurk.envs import jug
from jugurk.evaluation import Match, play_match
from jugurk.training import exploit, train

RULES = jug.Rules(max_turns=20)
STYLES = ["honest", "liar", "dumper", "calls-extra"]
SERIES = 5


def study(out: Path, size: float = 1.0) -> dict[tuple[str, str], Match]:
    small = {"tables": 512, "batch": 8192, "hoards": 0, "evaluations": 0}
    games, matches = round(10_000 * size), {}
    # The twins read as many events, but one's history begins anew with each game.
    for name, series in ("remembers", SERIES), ("forgets", 1):
        memory = {"history": 64, "series": series, "steps": round(3e6 * size)}
        run = train("jug", out / name, rules=RULES, opponents=STYLES, **memory, **small)
        for style in STYLES:
            match = play_match(run, style, RULES, games, seed=2026, series=SERIES)
            matches[name, style], (low, high) = match, match.interval
            print(f"{name:10} v {style:12}{match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")

        # This exploiter sits through the series too, so it can teach its victim a wrong lesson.
        attack = {"steps": round(2e6 * size), "start": "victim", "history": 64, "series": SERIES}
        found = exploit(run, RULES, games=games, **attack, **small)
        low, high = found.interval
        print(f"{name:10} gives up      {found.gain:+.3f} ({low:+.3f} to {high:+.3f})")
    return matches


if __name__ == "__main__":
    study(Path(sys.argv[1]))
