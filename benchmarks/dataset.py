"""Times writing datasets of the heuristics' games, in one process's own processor time."""

import argparse
import tempfile
import time

from jugurk.envs import agurk, jug
from jugurk.evaluation import write_dataset

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=16_384)
    games = parser.parse_args().games
    print(
        "| game | agent | history | decisions a second | bytes a decision |\n" + "| --- " * 5 + "|"
    )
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
            row = (rules.game.title(), "`heuristic`", history or "", f"{speed:,.0f}", size)
            print("|", " | ".join(map(str, row)), "|", flush=True)
