"""PPO (Schulman and others, 2017) with action values and a magnet, as docs/training.md states it.

The magnet is that of magnetic mirror descent (Sokota and others, 2022).
"""

import collections
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...agents.neural.network import Perceptron, masked, state_arrays
from ...common.arrays import Array
from ...common.compiler import kernel
from ..algorithm import Algorithm, Setup
from ..machine.hardware import Threads, is_compiled
from ..optimisers.optimiser import move_toward
from ..rollout.decisions import GAME_OVER, PENDING, Decisions
from ..storage.states import prefixed, under
from .minibatch import (
    POLICY_CURVES,
    VALUE_CURVE,
    Coefficients,
    Minibatch,
    Networks,
    Targets,
    of_choice,
    users_loss,
    zero_head,
)
from .ppo_compiled import Gradients
from .sampling import Sample, policy_gradient_sizes, thinned

_NORMS = {"policy": "policy/gradient_norm", "critic": "critic/gradient_norm"}
_EXPLAINED = "critic/explained_variance"
CURVES = (*POLICY_CURVES, VALUE_CURVE, *_NORMS.values(), _EXPLAINED)
Curves = dict[str, float]
Terms = tuple[dict[str, Tensor], dict[str, Tensor]]
"""Weighted terms, whose sum is a loss, and curves."""


class _Update(NamedTuple):
    """What the gradient steps on one batch share."""

    targets: Targets
    weights: Coefficients
    rate: float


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
        self.notes = {"value": (), "action_value": (), "choice_advantages": (setup.widths.choices,)}
        self._gradients = {
            name: Gradients(getattr(self, name), self.magnet if name == "policy" else None)
            for name in _NORMS
            if is_compiled(getattr(self, name)) and not setup.loss
        }
        self._refresh_predictors()

    @property
    def is_thread_safe(self) -> bool:  # type: ignore[override]
        return ":" not in self.settings.network

    def logits(self, decisions: Decisions) -> Array:
        return self._policy(decisions)[:, 1:]

    def appraise(self, decisions: Decisions) -> Array:
        """Note what the critic says, and pass on the luck of the draw.

        That luck, Q(s, a) - V(s), has a mean of zero. In the other seats' returns it is a
        control variate, and between two seats it cancels the dice of the other's sampling.
        """
        notes, outputs = decisions.notes, self._critic(decisions)
        values = notes["value"], notes["action_value"], notes["choice_advantages"]
        value_choices(
            outputs, decisions.probabilities, decisions.choice, self.settings.action_values, *values
        )
        return notes["action_value"] - notes["value"]

    def learn(self, decisions: Decisions, progress: float) -> Curves:
        settings, finished = self.settings, decisions.finished()
        targets, rate = (
            targets_for(decisions, settings.trace),
            settings.scheduled("learning_rate", progress),
        )
        update = _Update(targets, Coefficients.at(settings, progress), rate)
        points = collections.defaultdict(list)
        for _ in range(settings.epochs):
            parts = np.array_split(self.generator.permutation(finished), settings.minibatches)
            for curves in self._epoch(update, parts):
                for name, value in curves.items():
                    points[name].append(value)
        if settings.magnet:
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

    def _epoch(self, update: _Update, parts: list[Array]) -> list[Curves]:
        """A gradient step for each part of the batch."""
        share, rows = self.settings.sample_share, len(update.targets.choice)
        uniforms = self.generator.random(rows, np.float32) if share < 1 else None

        def samples(name: str) -> list[Sample]:
            if uniforms is None:
                return [Sample(part, np.ones(rows, np.float32)) for part in parts]
            return thinned(parts, _gradient_sizes(name, update.targets), share, uniforms)

        def steps(name: str) -> list[Curves]:
            return [self._step(name, update, sample) for sample in samples(name)]

        if self._setup.loss:
            each = zip(*map(samples, (*_NORMS, "loss")), strict=True)
            return [self._step_with_users_loss(update, three) for three in each]
        # The two networks share nothing, so they learn side by side unless PyTorch has the cores.
        is_free = self._setup.device.type == "cpu" and torch.get_num_threads() == 1
        threads = self._setup.ranks.in_step(self._setup.threads) if is_free else Threads(1)
        policys, critics = threads.run([functools.partial(steps, name) for name in _NORMS])
        return policys + critics

    def _step(self, name: str, update: _Update, sample: Sample) -> Curves:
        """Of the policy or of the critic."""
        if compiled := self._gradients.get(name):
            curves = compiled(update.targets, sample, update.weights)
            return curves | {_NORMS[name]: self._follow_gradient(name, update.rate)}
        network = getattr(self, name)
        logged: dict[str, Any] = {}
        network.zero_grad()
        if self._is_enough(sample):
            network.train()
            terms, logged = _TERMS[name](self._minibatch(update, sample), update.weights)
            torch.stack(list(terms.values())).sum().backward()
            network.eval()
        return self._follow_gradients([name], update.rate, logged)

    def _step_with_users_loss(self, update: _Update, samples: Sequence[Sample]) -> Curves:
        """Our terms have their own samples. The user's gets an even one, for its plain means."""
        for network in (self.policy, self.critic, self.heads):
            network.zero_grad()
        logged: dict[str, Tensor] = {}
        if all(map(self._is_enough, samples)):
            self.policy.train()
            batches = [self._minibatch(update, sample) for sample in samples]
            policys, critics, users = batches if self.settings.sample_share < 1 else batches[:1] * 3
            terms, logged = policy_terms(policys, update.weights)
            value, fit = critic_terms(critics, update.weights)
            part = f"loss {self.settings.loss!r}"
            total, own = users_loss(part, self._setup.loss, users, terms | value)
            logged |= fit | own
            total.backward()
            self.policy.eval()
        self._add_optimisers_for_heads()
        return self._follow_gradients(sorted(self.optimisers), update.rate, logged)

    def _is_enough(self, sample: Sample) -> bool:
        # Batch normalisation, which another network may have, needs two rows.
        return len(sample.rows) >= (1 if isinstance(self.policy, Perceptron) else 2)

    def _minibatch(self, update: _Update, sample: Sample) -> Minibatch:
        magnet = self.magnet if update.weights.magnet else None
        networks = Networks(self.policy, self.critic, magnet, self.heads)
        widths, action_values = self._setup.widths, update.weights.action_values
        return Minibatch(networks, update.targets, sample, widths, action_values)

    def _follow_gradients(self, names: list[str], rate: float, logged: dict[str, Tensor]) -> Curves:
        curves = {name: float(value.detach()) for name, value in logged.items()}
        norms = {name: self._follow_gradient(name, rate) for name in names}
        if all(map(math.isfinite, curves.values())) and not math.isfinite(sum(norms.values())):
            parts = {"network": self.settings.network, "loss": self.settings.loss}
            named = " or ".join(f"{part} {name!r}" for part, name in parts.items() if name)
            raise FloatingPointError(f"the gradient of {named} is not finite")
        return curves | {_NORMS[name]: norm for name, norm in norms.items() if name in _NORMS}

    def _follow_gradient(self, name: str, rate: float) -> float:
        return self.optimisers[name].step(
            rate / (self.settings.slowdown if name == "policy" else 1)
        )

    def _add_optimisers_for_heads(self) -> None:
        for name, head in self.heads.items():
            if f"head {name}" not in self.optimisers and list(head.parameters()):
                self.optimisers[f"head {name}"] = self._setup.optimiser(head)

    def _refresh_predictors(self) -> None:
        self._policy, self._critic = map(self.predictor, (self.policy, self.critic))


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


def _gradient_sizes(name: str, targets: Targets) -> Array:
    """About how long each row's gradient is, for one of the networks or for a user's loss."""
    sizes = np.abs(targets.advantage) if name == "critic" else np.ones_like(targets.advantage)
    if name == "policy":
        columns = targets.probabilities, targets.choice_advantages, targets.choice
        policy_gradient_sizes(*columns, targets.advantage, sizes)
    return sizes


def policy_terms(batch: Minibatch, weights: Coefficients) -> Terms:
    logs = batch.logits.log_softmax(1)
    probabilities, counts = logs.exp(), batch.importance / len(batch.importance)

    # The critic's advantages count for every choice. PPO's clipped term corrects them by what
    # really followed the choice made, so that a wrong critic adds little but noise.
    log_ratio = of_choice(logs, batch.choice) - batch.old_probability.log()
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - weights.clip, 1 + weights.clip)
    surrogate = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
    policy = -((probabilities * batch.choice_advantages).sum(1) + surrogate) @ counts

    entropy = -(probabilities * logs).sum(1) @ counts
    # Unlike the entropy's, this gradient does not vanish with a choice's probability. Bad
    # choices stay rare but alive, so the policy keeps learning how to answer them.
    barrier = -(logs * batch.available).sum(1) @ counts
    distance = estimate = torch.zeros_like(entropy)
    if weights.magnet:
        magnet_logs = masked(batch.magnet_logits, batch.available).log_softmax(1)
        distance = (probabilities * (logs - magnet_logs)).sum(1) @ counts
    if batch.estimate is not None:
        estimate = (batch.estimate - batch.returns).square() @ counts

    terms = {
        "policy": policy,
        "entropy": -weights.entropy * entropy,
        "barrier": weights.barrier * barrier,
        "magnet": weights.magnet * distance,
        "estimate": weights.estimate * estimate,
    }
    share_clipped, approx_kl = (ratio != clipped).float() @ counts, (ratio - 1 - log_ratio) @ counts
    curves = policy, entropy, distance, share_clipped, approx_kl
    return terms, dict(zip(POLICY_CURVES, curves, strict=True))


def critic_terms(batch: Minibatch, _: Coefficients) -> Terms:
    value = ((batch.value - batch.returns).square() * batch.importance).mean()
    return {"value": value}, {VALUE_CURVE: value}


_TERMS = {"policy": policy_terms, "critic": critic_terms}


def explained_variance(targets: Targets, rows: Array) -> float:
    """1 for a critic that foresees every return, and 0 for one no better than their mean."""
    spread = targets.returns[rows].var() if len(rows) else 0
    return float(1 - targets.advantage[rows].var() / spread) if spread else 0.0
