"""Self-play with TorchRL's PPO on the AEC environment: python examples/torchrl_ppo.py

Needs the `torchrl` extra.
"""

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from jugurk.envs import agurk
from jugurk.evaluation import play_match

SEEN = ("seats", "observation", "observation")


def train(aec_env, frames, seed=0):
    """One network, trained in every seat. It maps observations to logits."""
    torch.manual_seed(seed)
    seats = {"seats": aec_env.possible_agents}
    env = PettingZooWrapper(aec_env, group_map=seats, use_mask=True, seed=seed)
    inputs = env.observation_spec[SEEN].shape[-1]
    network = MLP(inputs, int(aec_env.action_space("player_0").n), num_cells=[64])
    actor = ProbabilisticActor(
        TensorDictModule(network, SEEN, [("seats", "logits")]),
        in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(MLP(inputs, 1, num_cells=[64]), SEEN, [("seats", "value")])
    keys = {
        name: ("seats", name) for name in ("reward", "done", "value", "advantage", "value_target")
    }
    # A truncated game is a draw, so there is nothing past it to estimate.
    keys["terminated"] = keys["done"]
    estimate = GAE(gamma=1.0, lmbda=0.95, value_network=critic)
    estimate.set_keys(**keys)
    ppo = ClipPPOLoss(actor, critic, entropy_bonus=False, reduction="none")
    ppo.set_keys(action=env.action_key, **keys)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=5e-3)

    collector = Collector(
        env, actor, frames_per_batch=200, total_frames=frames, auto_register_policy_transforms=False
    )
    for batch in collector:
        with torch.no_grad():
            estimate(batch)
        for _ in range(4):
            losses = ppo(batch)
            # Every seat proposes an action at every step, but only the seat to act is played.
            policy_loss = losses["loss_objective"][batch["seats", "mask"]].mean()
            optimiser.zero_grad()
            (policy_loss + losses["loss_critic"].mean()).backward()
            optimiser.step()
    return network


class TorchAgent:
    def __init__(self, network):
        self.network = network

    @torch.no_grad()
    def probabilities(self, observations, masks):
        logits = self.network(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(masks == 0), -torch.inf).softmax(1).numpy()


if __name__ == "__main__":
    env = agurk.env(players=2, cards=3, rounds=1)
    agent = TorchAgent(train(env, frames=1200))
    match = play_match(agent, "random", env.rules, games=10_000, seed=2026)
    low, high = match.interval
    print(f"Mean return against random: {match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")
