"""Make the agent for two-player Jug. The defaults made the one that ships."""

import argparse
import functools

import torch

from ...common.files import users_path
from .distil import distil
from .league import solve
from .observed import StrategyPolicy

GUESTS = {"trained-v0": 0.1}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m jugurk.training.jug", description=__doc__)
    parser.add_argument("out", type=users_path, help="the checkpoint to write")
    parser.add_argument("--rounds", type=int, default=18, help="exploiters to bring in, in turn")
    parser.add_argument("--games", type=int, default=400_000, help="games in each round")
    parser.add_argument("--seed", type=int, default=1)
    chosen = parser.parse_args(arguments)
    if chosen.out.exists() or not chosen.out.parent.is_dir():
        parser.error(f"{chosen.out} must be a new file in a folder that exists")
    if not (chosen.rounds >= 1 and 16 <= chosen.games <= 4_000_000 and chosen.seed >= 0):
        parser.error("--rounds must be 1 or more, --games 16 to 4,000,000, and --seed 0 or more")
    torch.set_num_threads(1)
    say = functools.partial(print, flush=True)
    strategy = solve(chosen.rounds, chosen.games, GUESTS, chosen.seed, say)
    teacher = StrategyPolicy(strategy)
    distil(teacher, chosen.rounds, max(chosen.games // 25, 1), chosen.seed, say).save(chosen.out)


if __name__ == "__main__":
    main()
