"""A MaskablePPO policy as an agent: jugurk tournament jug examples.sb3_agent:load heuristic

It reads the weights that maskable_ppo.py leaves in the current folder. They are safetensors,
because `MaskablePPO.load` unpickles its zip file, and so runs any code that is in it.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from sb3_contrib.ppo_mask import MlpPolicy

from jugurk.envs import agurk, jug


class SB3Agent:
    """Wraps the `policy` of any MaskablePPO model."""

    def __init__(self, policy):
        self.policy = policy

    @torch.no_grad()
    def probabilities(self, observations, masks):
        observations, _ = self.policy.obs_to_tensor(observations)
        return self.policy.get_distribution(observations, masks).distribution.probs.cpu().numpy()


def weights_file(game):
    return Path(f"maskable-ppo-{game}.safetensors")


def load(rules, seed):
    env = {"jug": jug, "agurk": agurk}[rules.game].env()
    spaces = env.observation_space("player_0")["observation"], env.action_space("player_0")
    policy = MlpPolicy(*spaces, lr_schedule=lambda _: 0.0, ortho_init=False)
    policy.load_state_dict(load_file(weights_file(rules.game)))
    return SB3Agent(policy)
