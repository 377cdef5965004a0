"""Times games between heuristics and between players, and shows what narrows the intervals."""

import argparse
import resource
import subprocess
import sys
import time

from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

SEED = 2026
PAIRINGS = {
    "Jug": ("heuristic", "dumper", jug.Rules()),
    "Agurk": ("heuristic", "saver", agurk.Rules()),
    "Agurk, 2 players": ("heuristic", "saver", agurk.Rules(players=2)),
    "Agurk, 2 players, 1 round": ("heuristic", "saver", agurk.Rules(players=2, rounds=1)),
}
WITH_A_BASELINE = [
    ("Jug", "trained-v0", "trained-v0", jug.Rules()),
    ("Jug", "trained-v0", "heuristic", jug.Rules()),
    ("Jug", "heuristic", "dumper", jug.Rules()),
    ("Agurk, 2 players", "trained-v0", "heuristic", agurk.Rules(players=2)),
]


def seconds(game: str, games: int, workers: int) -> float:
    """The whole command, start-up included."""
    command = f"tournament {game} heuristic heuristic --games {games} --workers {workers}"
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "jugurk.cli", *command.split()], capture_output=True, check=True
    )
    return time.perf_counter() - started


def peak_megabytes() -> float:
    """Of the largest process that has run so far."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def speed(games: int) -> None:
    for game in ("jug", "agurk"):
        seconds(game, 10, 1)  # Fills the cache of compiled kernels.
    print("| game | games | 1 worker | 2 workers | ratio |\n| --- | --- | --- | --- | --- |")
    for game in ("jug", "agurk"):
        one, two = seconds(game, games, 1), seconds(game, games, 2)
        print(f"| {game} | {games:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |", flush=True)


def memory(games: int) -> None:
    """Run it with the kernels cached, as compiling takes more memory than playing."""
    for size in (games // 10, games):
        seconds("agurk", size, 1)
        print(f"Peak memory up to {size:,} games: {peak_megabytes():.0f} MB", flush=True)


def narrowing(games: int) -> None:
    print("| game | pairing | narrowing |\n| --- | --- | --- |")
    for title, (agent, opponent, rules) in PAIRINGS.items():
        match = play_match(agent, opponent, rules, games // 50, SEED)
        print(f"| {title} | `{agent}` against `{opponent}` | {match.narrowing:.2f} |")


def luck(games: int) -> None:
    """Equal intervals need games in proportion to the squares of their widths."""
    print("| game | pairing | return | with the baseline | times fewer games | times the work |")
    print("| --- " * 6 + "|")
    for title, agent, opponent, rules in WITH_A_BASELINE:
        cells, widths, costs = [], [], []
        for baseline in (None, "trained-v0"):
            play_match(agent, opponent, rules, 1, baseline=baseline)
            started = time.process_time()
            match = play_match(agent, opponent, rules, games // 500, SEED, baseline=baseline)
            costs.append(time.process_time() - started)
            widths.append((match.interval[1] - match.interval[0]) / 2)
            cells.append(f"{match.mean_return:+.3f} ± {widths[-1]:.3f}")
        cells += [f"{(widths[0] / widths[1]) ** 2:.1f}", f"{costs[1] / costs[0]:.0f}"]
        print(f"| {title} | `{agent}` against `{opponent}` | {' | '.join(cells)} |", flush=True)


class Idle:
    """A player that does nothing."""

    def __init__(self, rules: object, seed: int | None) -> None:
        pass

    def choose(self, view: object, events: object, legal: tuple[int, ...]) -> int:
        return legal[0]


def players(games: int) -> None:
    """The whole match's processor time, over the moves that the players made."""
    print("| game | opponent | series | µs a move |\n| --- | --- | --- | --- |")
    for rules in (jug.Rules(), agurk.Rules()):
        play_match(Idle, "heuristic", rules, 1)
        for opponent, series in ((Idle, 1), (Idle, 50), ("heuristic", 1)):
            started = time.process_time()
            match = play_match(Idle, opponent, rules, games // 500, series=series, progress=False)
            moves = match.counts["moves"] + match.opponent_counts.get("moves", 0)
            cost = (time.process_time() - started) / moves * 1e6
            name = "itself" if opponent is Idle else f"`{opponent}`"
            print(f"| {rules.game.title()} | {name} | {series} | {cost:.0f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, narrowing, luck, players)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--games", type=int, default=1_000_000)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.games)
