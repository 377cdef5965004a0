"""A MaskablePPO policy as an agent: jugurk tournament jug examples.sb3_agent:load heuristic

It reads the weights that maskable_ppo.py leaves in the current folder. They are safetensors,
because `MaskablePPO.load` unpickles its zip file, and so runs any code that is in it.
"""

from pathlib import Path

import gymnasium
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from sb3_contrib.ppo_mask import MlpPolicy

from jugurk.adapters.gymnasium import SymmetricPolicy


class SB3Agent:
    """Wraps the `policy` of any MaskablePPO model."""

    def __init__(self, policy):
        self.policy = policy

    @torch.no_grad()
    def probabilities(self, observations, masks):
        observations, _ = self.policy.obs_to_tensor(observations)
        return self.policy.get_distribution(observations, masks).distribution.probs.cpu().numpy()


def as_agent(policy, rules, encoding):
    agent = SB3Agent(policy)
    return SymmetricPolicy(agent, rules) if encoding == "symmetric" else agent


def weights_file(game):
    return Path(f"maskable-ppo-{game}.safetensors")


def load(rules, seed):
    with safe_open(weights_file(rules.game), "pt") as file:
        encoding = (file.metadata() or {}).get("encoding", "plain")
    env = gymnasium.make(f"jugurk/{rules.game.title()}-v0", encoding=encoding)
    spaces = env.observation_space, env.action_space
    policy = MlpPolicy(*spaces, lr_schedule=lambda _: 0.0, ortho_init=False)
    policy.load_state_dict(load_file(weights_file(rules.game)))
    return as_agent(policy, rules, encoding)
