"""How long MaskablePPO takes to beat Jug's heuristic, in each encoding. Needs the `sb3` extra."""

import argparse
import sys
import time
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from jugurk.envs import jug
from jugurk.evaluation import play_match

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from sb3_agent import as_agent
from sb3_vector import SB3Tables

RULES = jug.Rules()
STEPS_AT_A_TIME = 2**17
CHECK_GAMES, CHECK_SEED = 4000, 1
FINAL_GAMES, FINAL_SEED = 20_000, 2026
# So that the fresh deals of the final match can tell the lead from luck.
MARGIN = 0.02


def race(encoding: str, seed: int, minutes: float) -> str:
    """Train until a check shows a lead or time is up. Checks are not timed."""
    envs = SB3Tables("jugurk/Jug-v0", 512, opponents="heuristic", encoding=encoding)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=2e-3,
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    )
    agent, seconds = as_agent(model.policy, RULES, encoding), 0.0
    next_check = 0.0
    while seconds < 60 * minutes:
        began = time.process_time()
        model.learn(STEPS_AT_A_TIME, reset_num_timesteps=False)
        seconds += time.process_time() - began
        # A weak policy's games are long, so checks grow rarer.
        if model.num_timesteps < next_check:
            continue
        next_check = 1.25 * model.num_timesteps
        check = play_match(agent, "heuristic", RULES, CHECK_GAMES, CHECK_SEED)
        print(f"{encoding}, {seconds:.0f} s: {check.mean_return:+.3f}", file=sys.stderr)
        if check.interval[0] > MARGIN:
            break
    match = play_match(agent, "heuristic", RULES, FINAL_GAMES, FINAL_SEED)
    low, high = match.interval
    result = f"{match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})"
    return f"| `{encoding}` | {seed} | {seconds:.0f} | {model.num_timesteps:,} | {result} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encodings", nargs="+", default=["symmetric", "plain"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--minutes", type=float, default=5, help="of processor time, for each run")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| encoding | seed | processor seconds | steps | mean return (95% interval) |")
    print("| --- | --- | --- | --- | --- |")
    for encoding in arguments.encodings:
        for seed in arguments.seeds:
            print(race(encoding, seed, arguments.minutes), flush=True)


if __name__ == "__main__":
    main()
