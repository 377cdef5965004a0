"""`jugurk train`."""

import argparse
import os
import shlex

from ..envs.core.game import GAMES
from ..training import Settings, train
from ..training.tasks.poker import POKER_GAMES
from .flags import Parser, given


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", help="the run's folder (default: a new runs/GAME-N)"
    )
    parser.add_argument("--config", metavar="FILE", help="a TOML file, or a packaged config's name")
    parser.add_argument("--resume", action="store_true", help="continue the run in --out")
    parser.add_options(Settings, "settings", group="settings.")
    parser.add_game([*GAMES, *POKER_GAMES])


def run(arguments: argparse.Namespace) -> None:
    if arguments.out is None and (arguments.resume or "WORLD_SIZE" in os.environ):
        raise ValueError("--out is needed with --resume and under torchrun")
    result = train(
        arguments.game,
        arguments.out or _new_folder(arguments.game),
        arguments.config,
        rules=given(arguments, "rules."),
        resume=arguments.resume,
        **given(arguments, "settings."),
    )
    if int(os.environ.get("RANK", 0)):
        return
    folder = shlex.quote(str(result.folder))
    print(f"{'Finished' if result.finished else 'Stopped'} after {result.steps:,} steps.")
    for name, value in result.results.items():
        if name.startswith(("versus/", "exact/")):
            print(f"  {name}: {value:+.4f}")
    print(f"The agent is in {folder}. For its curves: tensorboard --logdir {folder}")
    if not result.finished:
        again = f"jugurk train {arguments.game} --out {folder}"
        if "WORLD_SIZE" in os.environ:
            again = "the same torchrun command, with"
        print(f"To continue: {again} --resume")


def _new_folder(game: str) -> str:
    number = 1
    while os.path.exists(folder := os.path.join("runs", f"{game}-{number}")):
        number += 1
    return folder
