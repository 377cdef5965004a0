"""Times writing datasets, in one process's own processor time, or measures their clones."""

import argparse
import tempfile
import time
from pathlib import Path

from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match, write_dataset


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def writing(games: int) -> None:
    print_head("game", "agent", "history", "decisions a second", "bytes a decision")
    for rules in (jug.Rules(), agurk.Rules()):
        for history in (None, 32):
            # The first round compiles the kernels.
            for size in (1, games):
                with tempfile.TemporaryDirectory() as folder:
                    started = time.process_time()
                    dataset = write_dataset(
                        "heuristic", rules, folder, size, history=history, progress=False
                    )
                    seconds = time.process_time() - started
                    stored = sum(file.stat().st_size for file in dataset.folder.iterdir())
            speed, size = round(dataset.decisions / seconds, -3), stored // dataset.decisions
            print_row(rules.game.title(), "`heuristic`", history or "", f"{speed:,.0f}", size)


def cloning() -> None:
    from jugurk.training.cloning.clone import clone

    print_head("game", "games", "accuracy", "baseline", "return against `heuristic`", "seconds")
    for rules in (jug.Rules(), agurk.Rules()):
        for games in (30, 2000):
            with tempfile.TemporaryDirectory() as folder:
                dataset = write_dataset("heuristic", rules, Path(folder, "rows"), games)
                started = time.process_time()
                copy = clone(dataset, Path(folder, "clone"))
                seconds = time.process_time() - started
                match = play_match(copy, "heuristic", rules, 10_000, seed=2026)
            margin = (match.interval[1] - match.interval[0]) / 2
            shares = f"{copy.accuracy:.0%}", f"{copy.baseline_accuracy:.0%}"
            strength = f"{match.mean_return:+.3f} ± {margin:.3f}"
            print_row(rules.game.title(), f"{games:,}", *shares, strength, f"{seconds:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=16_384, help="in each dataset that is timed")
    parser.add_argument("--cloning", action="store_true", help="measure clones of `heuristic`")
    arguments = parser.parse_args()
    cloning() if arguments.cloning else writing(arguments.games)
