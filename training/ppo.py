"""One update: PPO, regularised toward a magnet that follows the policy slowly."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..agents.neural.network import Perceptron, masked
from .advantages import PENDING, estimate_advantages, subtract_control_variates
from .buffer import Decisions
from .distributed import Ranks
from .settings import Settings

# The policy's own value estimate is for people to read, and must not crowd out the policy.
_ESTIMATE_WEIGHT = 0.02
_CHUNK = 4096
CURVES = (
    "loss/policy",
    "loss/value",
    "policy/entropy",
    "policy/magnet_distance",
    "policy/clipped",
)


class Networks(NamedTuple):
    policy: Perceptron
    critic: Perceptron
    magnet: Perceptron
    average: Perceptron


class Samples(NamedTuple):
    """Decisions, and their advantages and returns."""

    features: Tensor
    available: Tensor
    choice: Tensor
    old_probability: Tensor
    choice_advantages: Tensor
    """Of every choice, as the critic sees it. Zero without `action_values`."""
    advantage: Tensor
    """How much better the choice made turned out than the critic thought."""
    returns: Tensor
    """The estimated return after the choice made."""


def update(
    networks: Networks,
    optimiser: torch.optim.Optimizer,
    decisions: Decisions,
    settings: Settings,
    progress: float,
    generator: np.random.Generator,
    ranks: Ranks,
) -> dict[str, float]:
    """Learn from one batch, and return the means of `CURVES`."""
    samples = with_advantages(networks.critic, decisions, settings)
    finished = np.flatnonzero(decisions.following != PENDING)
    for group in optimiser.param_groups:
        group["lr"] = settings.scheduled("learning_rate", progress)
    totals = torch.zeros(len(CURVES), device=samples.returns.device)
    for _ in range(settings.epochs):
        order = torch.from_numpy(generator.permutation(finished)).to(totals.device)
        for rows in order.tensor_split(settings.minibatches):
            minibatch = Samples(*(column.index_select(0, rows) for column in samples))
            total, curves = loss(networks, minibatch, settings, progress)
            optimiser.zero_grad()
            total.backward()
            ranks.average_gradients(optimiser)
            optimiser.step()
            totals += curves
    move_toward(networks.magnet, networks.policy, settings.magnet_rate)
    means = totals / (settings.epochs * settings.minibatches)
    return dict(zip(CURVES, means.tolist(), strict=True))


@torch.no_grad()
def with_advantages(critic: Perceptron, decisions: Decisions, settings: Settings) -> Samples:
    device = next(critic.parameters()).device
    features, available, probabilities, choice = (
        torch.from_numpy(column).to(device, non_blocking=True) for column in decisions[:4]
    )
    features, choice = features.to(critic.precision), choice[:, None]
    values = torch.cat([_values(critic, chunk, settings) for chunk in features.split(_CHUNK)])
    expected = (probabilities * values).sum(1)
    chosen = values.gather(1, choice)[:, 0]
    subtract_control_variates(
        decisions.waiting, (chosen - expected).cpu().numpy(), decisions.reward
    )
    advantages = np.empty_like(decisions.reward)
    estimate_advantages(
        decisions.following,
        decisions.reward,
        expected.cpu().numpy(),
        chosen.contiguous().cpu().numpy(),
        settings.trace,
        advantages,
    )
    advantage = torch.from_numpy(advantages).to(device)
    return Samples(
        features=features,
        available=available,
        choice=choice,
        old_probability=probabilities.gather(1, choice)[:, 0],
        choice_advantages=values - expected[:, None],
        advantage=advantage,
        returns=chosen + advantage,
    )


def loss(
    networks: Networks, samples: Samples, settings: Settings, progress: float
) -> tuple[Tensor, Tensor]:
    """The loss to minimise, and the values of `CURVES`."""
    # A minibatch can be empty, and a mean over nothing would be NaN.
    rows = max(len(samples.choice), 1)
    visible = samples.features[:, : networks.policy.inputs]
    logits, estimate = networks.policy(visible)
    logits = masked(logits, samples.available)
    probabilities, logs = logits.softmax(1), logits.log_softmax(1)

    # The critic's advantages count for every choice. PPO's clipped term corrects them by what
    # really followed the choice made, so that a wrong critic adds little but noise.
    ratio = probabilities.gather(1, samples.choice)[:, 0] / samples.old_probability
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    correction = torch.minimum(ratio * samples.advantage, clipped * samples.advantage)
    policy_loss = -((probabilities * samples.choice_advantages).sum() + correction.sum()) / rows

    entropy = -(probabilities * logs).sum() / rows
    # Unlike the entropy's, this gradient does not vanish with a choice's probability. Bad
    # choices stay rare but alive, so the policy keeps learning how to answer them.
    barrier = -(logs * samples.available).sum() / rows
    magnet_distance = torch.zeros_like(entropy)
    if settings.magnet:
        with torch.no_grad():
            magnet_logs = masked(networks.magnet(visible)[0], samples.available).log_softmax(1)
        magnet_distance = -entropy - (probabilities * magnet_logs).sum() / rows

    chosen = _values(networks.critic, samples.features, settings).gather(1, samples.choice)[:, 0]
    value_loss = (chosen - samples.returns).square().sum() / rows
    estimate_loss = (estimate - samples.returns).square().sum() / rows

    total = (
        policy_loss
        + settings.magnet * magnet_distance
        - settings.scheduled("entropy", progress) * entropy
        + settings.scheduled("barrier", progress) * barrier
        + value_loss
        + _ESTIMATE_WEIGHT * estimate_loss
    )
    curves = (policy_loss, value_loss, entropy, magnet_distance, (ratio != clipped).sum() / rows)
    return total, torch.stack(curves).detach()


@torch.no_grad()
def move_toward(follower: Perceptron, leader: Perceptron, rate: float) -> None:
    for follows, leads in zip(follower.parameters(), leader.parameters(), strict=True):
        follows.lerp_(leads, rate)


def _values(critic: Perceptron, features: Tensor, settings: Settings) -> Tensor:
    """[rows, choices]: the return that the critic expects after each choice."""
    differences, value = critic(features)
    values: Tensor = value[:, None].expand_as(differences)
    return values + differences if settings.action_values else values
