"""Minutes from a cold start to an agent that beats `heuristic`, for our trainer and MaskablePPO."""

import math
import sys
import tempfile

import harness
from harness import Case

TRAINERS = {
    "self_play": "ours, by self-play",
    "against_heuristic": "ours, against `heuristic`",
    "maskable_ppo": "MaskablePPO, against `heuristic`",
}


def minutes(game: str, trainer: str, seed: int, most_seconds: float) -> float:
    print(game, trainer, "seed", seed, file=sys.stderr)
    with tempfile.TemporaryDirectory() as empty_cache:
        case = Case("trainers:race", (game, trainer, seed))
        return harness.measure(case, most_seconds, NUMBA_CACHE_DIR=empty_cache)["seconds"] / 60


def main() -> None:
    parser = harness.command_line(__doc__, 300.0, "give up on a run after this long")
    parser.add_argument("--trainers", nargs="+", choices=TRAINERS, default=list(TRAINERS))
    arguments = parser.parse_args()
    rows = []
    for game in arguments.games:
        for trainer in arguments.trainers:
            seeds = range(arguments.repeats)
            times = [minutes(game, trainer, seed, arguments.seconds) for seed in seeds]
            shown = harness.spread(times, lambda x: "not reached" if x == math.inf else f"{x:.2f}")
            rows.append((game.title(), TRAINERS[trainer], shown))
    harness.print_table(("game", "trainer", "minutes to beat `heuristic`"), rows)


if __name__ == "__main__":
    main()
