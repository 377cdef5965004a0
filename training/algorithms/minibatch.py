"""What PPO's loss is given, whether it is the built-in one, its compiled twin or a user's."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...agents.neural.network import Network, Perceptron, masked
from ...agents.neural.parts import blamed
from ...common.arrays import Array
from ...common.options import whole_number
from ...envs.core.cards import CARDS
from ..config.settings import MAX_WIDTH, Settings
from ..rollout.decisions import Widths

POLICY_CURVES = (
    "loss/policy",
    "policy/entropy",
    "policy/magnet_distance",
    "policy/clipped",
    "policy/approx_kl",
)
VALUE_CURVE = "loss/value"


class Coefficients(NamedTuple):
    clip: float
    entropy: float
    barrier: float
    magnet: float
    action_values: bool
    # The policy's own value estimate is for people to read, and must not crowd out the policy.
    estimate: float = 0.02

    @classmethod
    def at(cls, settings: Settings, progress: float) -> "Coefficients":
        entropy, barrier = (settings.scheduled(name, progress) for name in ("entropy", "barrier"))
        return cls(settings.clip, entropy, barrier, settings.magnet, settings.action_values)


class Targets(NamedTuple):
    """A batch of decisions, with what the critic and the magnet made of them."""

    inputs: Array
    history: Array
    hands: Array
    available: Array
    probabilities: Array
    choice: Array
    choice_advantages: Array
    """Q(s, a) - V(s) for every choice. Zero without `action_values`."""
    magnet_logits: Array
    advantage: Array
    """How much better the choice made turned out than Q(s, a)."""
    returns: Array
    """The lambda-return after the choice made."""


@dataclasses.dataclass
class Minibatch:
    """What a loss is given. Every tensor has a row for each decision."""

    features: Tensor
    history: Tensor | None
    available: Tensor
    choice: Tensor
    old_probability: Tensor
    choice_advantages: Tensor
    advantage: Tensor
    returns: Tensor
    magnet_logits: Tensor
    privileged: Tensor
    logits: Tensor
    """The policy's, with those of unavailable choices far below the rest."""
    estimate: Tensor | None
    """A built-in policy's own estimate of the return."""
    hidden: Tensor | None
    """What the policy's last linear layer was given."""
    value: Tensor
    """The critic's, of the choice made."""
    model: nn.Module
    _hands: Array
    _heads: nn.ModuleDict

    @functools.cached_property
    def true_hands(self) -> Tensor:
        """[rows, seats, 52]: 1 for each card in each hand, from the deciding seat to its left."""
        octets = self._hands.astype("<i8")[..., None].view(np.uint8)
        cards = np.unpackbits(octets, axis=2, count=CARDS, bitorder="little")
        return torch.from_numpy(cards).to(self.features.device, torch.float32)

    def head(self, name: str, outputs: int) -> Tensor:
        """A linear layer on `hidden`, made at its first use, and trained and saved with the run."""
        if self.hidden is None:
            raise ValueError("a head needs a network with a torch.nn.Linear to read `hidden` from")
        if name not in self._heads:
            outputs = whole_number("a head's outputs", outputs, 1, MAX_WIDTH)
            self._heads[name] = zero_head(self.hidden.shape[-1], outputs, self.hidden.device)
        predicted: Tensor = self._heads[name](self.hidden)
        return predicted


def zero_head(inputs: int, outputs: int, device: torch.device) -> nn.Module:
    """It draws no random numbers, so it is the same whenever and wherever it is made."""
    head: nn.Module = nn.utils.skip_init(nn.Linear, inputs, outputs, device=device)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head


def minibatch(
    policy: Network,
    critic: Perceptron,
    heads: nn.ModuleDict,
    targets: Targets,
    rows: Array,
    widths: Widths,
    action_values: bool,
) -> Minibatch:
    """These rows, with both networks' outputs for them."""
    device = next(critic.parameters()).device

    def taken(column: Array) -> Tensor:
        return torch.from_numpy(column.take(rows, axis=0)).to(device, non_blocking=True)

    features, available, choice = map(taken, (targets.inputs, targets.available, targets.choice))
    history = taken(targets.history).long() if widths.history else None
    logits, estimate, hidden = policy.outputs(features[:, : policy.inputs], history)
    offsets, value = critic(features[:, : critic.inputs])
    return Minibatch(
        features=features[:, : policy.inputs],
        history=history,
        available=available,
        choice=choice,
        old_probability=of_choice(taken(targets.probabilities), choice),
        choice_advantages=taken(targets.choice_advantages),
        advantage=taken(targets.advantage),
        returns=taken(targets.returns),
        magnet_logits=taken(targets.magnet_logits),
        privileged=features[:, widths.public : widths.public + widths.privileged],
        logits=masked(logits, available),
        estimate=estimate,
        hidden=None if hidden is None else hidden.float(),
        value=value + of_choice(offsets, choice) if action_values else value,
        model=getattr(policy, "model", policy),
        _hands=targets.hands.take(rows, axis=0),
        _heads=heads,
    )


def users_loss(
    part: str, function: Any, batch: Minibatch, terms: dict[str, Tensor]
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss that a user's function makes of the terms, checked, and its curves."""
    names = batch.model.state_dict().keys()
    with blamed(part):
        answer = function(batch, dict(terms))
    if batch.model.state_dict().keys() != names:
        raise ValueError(f"{part} added weights to the model; use batch.head(name, outputs)")
    named = answer if isinstance(answer, Mapping) else {"total": answer}
    for term in named.values() or [answer]:
        if not isinstance(term, Tensor) or term.numel() != 1:
            got = f"shape {tuple(term.shape)}" if isinstance(term, Tensor) else f"{term!r:.80}"
            raise ValueError(
                f"{part} must return a tensor of one number, or a dict of them, not {got}"
            )
    scalars = {name: term.reshape(()).float() for name, term in named.items()}
    total = torch.stack(list(scalars.values())).sum()
    if not total.isfinite() and all(term.isfinite() for term in terms.values()):
        raise FloatingPointError(f"{part} returned NaN or infinity")
    if not total.requires_grad:
        raise ValueError(f"{part} returned a tensor that depends on no weight")
    return total, {f"loss/{name}": term for name, term in scalars.items() if name not in terms}


def of_choice(values: Tensor, choice: Tensor) -> Tensor:
    return values.gather(1, choice[:, None])[:, 0]
