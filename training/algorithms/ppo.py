"""PPO (Schulman and others, 2017) with action values and a magnet, as docs/training.md states it.

The magnet is that of magnetic mirror descent (Sokota and others, 2022).
"""

import collections
import functools
import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from ...agents.neural.network import Perceptron, masked, state_arrays
from ...common.arrays import Array
from ...common.compiler import kernel
from ..algorithm import Algorithm, Setup
from ..machine.hardware import is_compiled
from ..optimisers.optimiser import move_toward
from ..rollout.decisions import GAME_OVER, PENDING, Decisions
from ..storage.states import prefixed, under
from .minibatch import (
    POLICY_CURVES,
    VALUE_CURVE,
    Coefficients,
    Minibatch,
    Targets,
    minibatch,
    of_choice,
    users_loss,
    zero_head,
)
from .ppo_compiled import Gradients

_NORMS = {"policy": "policy/gradient_norm", "critic": "critic/gradient_norm"}
_EXPLAINED = "critic/explained_variance"
CURVES = (*POLICY_CURVES, VALUE_CURVE, *_NORMS.values(), _EXPLAINED)
Step = Callable[[Array], dict[str, float]]
"""Learns from some rows of the batch, and returns curves."""


class PPO(Algorithm):
    learns_value = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.policy, self.critic = setup.new_policy(), setup.new_critic()
        self.magnet, self.average = self.policy.copy(), self.policy.copy()
        self.heads = nn.ModuleDict()
        """What a user's loss trains besides: its heads, and itself if it is a module."""
        if isinstance(setup.loss, nn.Module):
            self.heads["loss"] = setup.loss.to(setup.device)
        self.optimisers = {name: setup.optimiser(getattr(self, name)) for name in _NORMS}
        self.updates = 0
        each_choice = (setup.widths.choices,)
        self.notes = {"value": (), "action_value": ()}
        self.notes |= {"choice_advantages": each_choice, "magnet_logits": each_choice}
        self._gradients = {}
        if not setup.loss and is_compiled(self.policy) and is_compiled(self.critic):
            self._gradients = {n: Gradients(getattr(self, n), n == "policy") for n in _NORMS}
        self._refresh_predictors()

    @property
    def is_thread_safe(self) -> bool:  # type: ignore[override]
        return ":" not in self.settings.network

    def logits(self, decisions: Decisions) -> Array:
        return self._policy(decisions)[:, 1:]

    def appraise(self, decisions: Decisions) -> Array:
        """Note what the critic and the magnet say, and pass on the luck of the draw.

        That luck, Q(s, a) - V(s), has a mean of zero. In the other seats' returns it is a
        control variate, and between two seats it cancels the dice of the other's sampling.
        """
        notes, outputs = decisions.notes, self._critic(decisions)
        values = notes["value"], notes["action_value"], notes["choice_advantages"]
        value_choices(
            outputs, decisions.probabilities, decisions.choice, self.settings.action_values, *values
        )
        notes["magnet_logits"][:] = self._magnet(decisions)[:, 1:] if self.settings.magnet else 0
        return notes["action_value"] - notes["value"]

    def learn(self, decisions: Decisions, progress: float) -> dict[str, float]:
        settings, finished = self.settings, decisions.finished()
        targets = targets_for(decisions, settings.trace)
        steps, points = self._steps(targets, progress), collections.defaultdict(list)
        for _ in range(settings.epochs):
            batches = np.array_split(self.generator.permutation(finished), settings.minibatches)
            jobs: list[Callable[[], list[dict[str, float]]]]
            jobs = [functools.partial(list, map(step, batches)) for step in steps]
            for results in self._setup.ranks.in_step(self._setup.threads).run(jobs):
                for name, value in (point for curves in results for point in curves.items()):
                    points[name].append(value)
        move_toward(self.magnet, self.policy, settings.magnet_rate)
        move_toward(self.average, self.policy, 1 / (1 + settings.averaging * self.updates))
        self.updates += 1
        self._refresh_predictors()
        curves = {name: sum(values) / len(values) for name, values in points.items()}
        return curves | {_EXPLAINED: explained_variance(targets, finished)}

    def played(self) -> nn.Module:  # type: ignore[override]
        return self.average

    def restore(self, state: Mapping[str, Array]) -> None:
        # A head is made when the loss first asks for it, so a new algorithm has none.
        for key, array in under("heads", state).items():
            name, _, part = key.partition(".")
            if part == "weight" and name not in self.heads:
                self.heads[name] = zero_head(array.shape[1], len(array), self._setup.device)
        self._add_optimisers_for_heads()
        # Older runs did not save a loss that has buffers and no weights.
        super().restore(prefixed("heads", state_arrays(self.heads)) | dict(state))
        self._refresh_predictors()

    def _steps(self, targets: Targets, progress: float) -> list[Step]:
        """Compiled, the two networks share nothing, and can learn side by side."""
        weights = Coefficients.at(self.settings, progress)
        rate = self.settings.scheduled("learning_rate", progress)
        if self._gradients:
            step = self._compiled_step
            return [functools.partial(step, name, targets, weights, rate) for name in _NORMS]
        return [functools.partial(self._step, targets, weights, rate)]

    def _step(
        self, targets: Targets, weights: Coefficients, rate: float, rows: Array
    ) -> dict[str, float]:
        for network in (self.policy, self.critic, self.heads):
            network.zero_grad()
        curves: dict[str, Tensor] = {}
        # Batch normalisation, which another network may have, needs two rows.
        if len(rows) >= (1 if isinstance(self.policy, Perceptron) else 2):
            networks = self.policy.train(), self.critic, self.heads
            batch = minibatch(*networks, targets, rows, self._setup.widths, weights.action_values)
            terms, curves = loss_terms(batch, weights)
            total = torch.stack(list(terms.values())).sum()
            if loss := self._setup.loss:
                total, own = users_loss(f"loss {self.settings.loss!r}", loss, batch, terms)
                curves |= own
            total.backward()
            self.policy.eval()
        self._add_optimisers_for_heads()
        values = {name: float(value.detach()) for name, value in curves.items()}
        norms = {name: self._follow_gradient(name, rate) for name in sorted(self.optimisers)}
        if all(map(math.isfinite, values.values())) and not math.isfinite(sum(norms.values())):
            parts = {"network": self.settings.network, "loss": self.settings.loss}
            named = " or ".join(f"{part} {name!r}" for part, name in parts.items() if name)
            raise FloatingPointError(f"the gradient of {named} is not finite")
        return values | {curve: norms[name] for name, curve in _NORMS.items()}

    def _compiled_step(
        self, name: str, targets: Targets, weights: Coefficients, rate: float, rows: Array
    ) -> dict[str, float]:
        curves = self._gradients[name](targets, rows, weights)
        return curves | {_NORMS[name]: self._follow_gradient(name, rate)}

    def _follow_gradient(self, name: str, rate: float) -> float:
        return self.optimisers[name].step(
            rate / (self.settings.slowdown if name == "policy" else 1)
        )

    def _add_optimisers_for_heads(self) -> None:
        for name, head in self.heads.items():
            if f"head {name}" not in self.optimisers and list(head.parameters()):
                self.optimisers[f"head {name}"] = self._setup.optimiser(head)

    def _refresh_predictors(self) -> None:
        networks = self.policy, self.critic, self.magnet
        self._policy, self._critic, self._magnet = map(self.predictor, networks)


@kernel
def value_choices(
    outputs: Array,
    probabilities: Array,
    choice: Array,
    action_values: bool,
    value: Array,
    action_value: Array,
    advantages: Array,
) -> None:
    """From the critic's level and its offset for each choice: V(s), Q(s, a) and Q(s, ·) - V(s)."""
    scale = np.float32(action_values)
    for row in range(len(value)):
        mean = np.float32(0)
        for each in range(advantages.shape[1]):
            mean += probabilities[row, each] * outputs[row, each + 1]
        for each in range(advantages.shape[1]):
            advantages[row, each] = scale * (outputs[row, each + 1] - mean)
        value[row] = outputs[row, 0] + scale * mean
        action_value[row] = value[row] + advantages[row, choice[row]]


def targets_for(decisions: Decisions, trace: float) -> Targets:
    notes, rewards = decisions.notes, decisions.reward + decisions.transfer
    chosen, advantage = notes["action_value"], np.empty_like(rewards)
    _generalised_advantages(decisions.following, rewards, notes["value"], chosen, trace, advantage)
    return Targets(
        inputs=decisions.inputs,
        history=decisions.history,
        hands=decisions.hands,
        available=decisions.available,
        probabilities=decisions.probabilities,
        choice=decisions.choice,
        choice_advantages=notes["choice_advantages"],
        magnet_logits=notes["magnet_logits"],
        advantage=advantage,
        returns=chosen + advantage,
    )


@kernel
def _generalised_advantages(
    following: Array, rewards: Array, values: Array, chosen: Array, trace: float, out: Array
) -> None:
    """GAE along each seat's own decisions, undiscounted and measured from Q(s, a)."""
    for row in range(len(following) - 1, -1, -1):
        after = following[row]
        if after == PENDING:
            out[row] = 0
        elif after == GAME_OVER:
            out[row] = rewards[row] - chosen[row]
        else:
            out[row] = rewards[row] + values[after] + trace * out[after] - chosen[row]


def loss_terms(
    batch: Minibatch, weights: Coefficients
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The weighted terms, whose sum is the loss, and the curves."""
    probabilities, logs = batch.logits.softmax(1), batch.logits.log_softmax(1)

    # The critic's advantages count for every choice. PPO's clipped term corrects them by what
    # really followed the choice made, so that a wrong critic adds little but noise.
    log_ratio = of_choice(logs, batch.choice) - batch.old_probability.log()
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - weights.clip, 1 + weights.clip)
    surrogate = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
    policy = -((probabilities * batch.choice_advantages).sum(1) + surrogate).mean()

    entropy = -(probabilities * logs).sum(1).mean()
    # Unlike the entropy's, this gradient does not vanish with a choice's probability. Bad
    # choices stay rare but alive, so the policy keeps learning how to answer them.
    barrier = -(logs * batch.available).sum(1).mean()
    distance = estimate = torch.zeros_like(entropy)
    if weights.magnet:
        magnet_logs = masked(batch.magnet_logits, batch.available).log_softmax(1)
        distance = (probabilities * (logs - magnet_logs)).sum(1).mean()
    if batch.estimate is not None:
        estimate = (batch.estimate - batch.returns).square().mean()
    value = (batch.value - batch.returns).square().mean()

    terms = {
        "policy": policy,
        "value": value,
        "entropy": -weights.entropy * entropy,
        "barrier": weights.barrier * barrier,
        "magnet": weights.magnet * distance,
        "estimate": weights.estimate * estimate,
    }
    share_clipped, approx_kl = (ratio != clipped).float().mean(), (ratio - 1 - log_ratio).mean()
    curves = zip(POLICY_CURVES, (policy, entropy, distance, share_clipped, approx_kl), strict=True)
    return terms, {**dict(curves), VALUE_CURVE: value}


def explained_variance(targets: Targets, rows: Array) -> float:
    """1 for a critic that foresees every return, and 0 for one no better than their mean."""
    spread = targets.returns[rows].var() if len(rows) else 0
    return float(1 - targets.advantage[rows].var() / spread) if spread else 0.0
