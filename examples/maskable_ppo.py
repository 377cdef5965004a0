"""Train sb3-contrib's MaskablePPO against `random`: python examples/maskable_ppo.py jug

Needs the `sb3` extra.
"""

import argparse

from safetensors.torch import save_file
from sb3_agent import SB3Agent, weights_file
from sb3_contrib import MaskablePPO
from sb3_vector import SB3Tables

from jugurk.evaluation import play_match


def train(game, steps, seed=0):
    envs = SB3Tables(f"jugurk.envs:jugurk/{game.title()}-v0", tables=64, opponents="random")
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=3e-3, n_steps=32, batch_size=512, n_epochs=4, seed=seed
    )
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["jug", "agurk"])
    parser.add_argument("--steps", type=int, default=20_000)
    arguments = parser.parse_args()
    file = weights_file(arguments.game)
    if file.exists():
        parser.error(f"{file} already exists")

    model = train(arguments.game, arguments.steps)
    save_file(model.policy.state_dict(), file)
    rules = model.env.get_attr("rules")[0]
    match = play_match(SB3Agent(model.policy), "random", rules, games=4000, seed=2026)
    low, high = match.interval
    print(f"Mean return against random: {match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")
    print(f"The weights are in {file}")
