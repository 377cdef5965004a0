"""Time and memory for each table of a batch, at two sizes ten times apart."""

import argparse
import time
import tracemalloc
from types import ModuleType

import numpy as np

from jugurk.envs import agurk, jug

SIZES = (4096, 40960)


def bytes_per_table(game: ModuleType, tables: int) -> float:
    """The peak over making a batch, resetting it and stepping it."""
    tracemalloc.start()
    batch = game.batch(tables, seed=2026)
    batch.step(batch.reset().action_mask.argmax(axis=1))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / tables


def seconds_per_table(game: ModuleType, tables: int, steps: int) -> float:
    """Processor time a step of random play. A first pass chooses the actions."""
    batch, generator = game.batch(tables, seed=2026), np.random.default_rng(2026)
    step, script = batch.reset(), []
    for _ in range(steps):
        mask = step.action_mask
        script.append((generator.random(mask.shape, np.float32) + 2 * mask).argmax(axis=1))
        step = batch.step(script[-1])
    batch.reset(seed=2026)
    start = time.process_time()
    for actions in script:
        batch.step(actions)
    return (time.process_time() - start) / (steps * tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200, help="timed steps at each size")
    steps = parser.parse_args().steps
    print("| game | tables | ns a step for each table | ratio | bytes for each table | ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, game in (("Jug", jug), ("Agurk", agurk)):
        # Timing comes first, so that loading the kernels does not count as memory.
        times = [seconds_per_table(game, tables, steps) for tables in SIZES]
        sizes = [bytes_per_table(game, tables) for tables in SIZES]
        for tables, seconds, size in zip(SIZES, times, sizes, strict=True):
            print(
                f"| {name} | {tables:,} | {seconds * 1e9:.0f} | {seconds / times[0]:.2f} "
                f"| {size:,.0f} | {size / sizes[0]:.2f} |"
            )


if __name__ == "__main__":
    main()
