"""Train sb3-contrib's MaskablePPO against `random`: python examples/maskable_ppo.py jug

Needs the `sb3` extra.
"""

import argparse

from safetensors.torch import save_file
from sb3_agent import as_agent, weights_file
from sb3_contrib import MaskablePPO
from sb3_vector import SB3Tables

from jugurk.evaluation import play_match


def train(game, steps, seed=0, opponents="random", encoding="plain"):
    name = f"jugurk:jugurk/{game.title()}-v0"
    envs = SB3Tables(name, tables=64, opponents=opponents, encoding=encoding)
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=3e-3, n_steps=32, batch_size=512, n_epochs=4, seed=seed
    )
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["jug", "agurk"])
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--opponent", default="random")
    parser.add_argument("--encoding", choices=["plain", "symmetric"], default="plain")
    arguments = parser.parse_args()
    file = weights_file(arguments.game)
    if file.exists():
        parser.error(f"{file} already exists")

    model = train(arguments.game, arguments.steps, 0, arguments.opponent, arguments.encoding)
    save_file(model.policy.state_dict(), file, {"encoding": arguments.encoding})
    rules = model.env.get_attr("rules")[0]
    agent = as_agent(model.policy, rules, arguments.encoding)
    match = play_match(agent, arguments.opponent, rules, games=4000, seed=2026)
    low, high = match.interval
    print(f"Against {arguments.opponent}: {match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")
    print(f"The weights are in {file}")
