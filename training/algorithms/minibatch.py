"""What PPO's loss is given, whether it is the built-in one, its compiled twin or a user's."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...agents.neural.network import Network, Outputs, Perceptron, masked
from ...agents.neural.parts import blamed
from ...common.arrays import Array
from ...common.options import whole_number
from ...envs.core.cards import CARDS
from ..config.settings import MAX_WIDTH, Settings
from ..rollout.decisions import Widths
from .sampling import Sample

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
    """A batch of decisions, with what the critic made of them."""

    inputs: Array
    history: Array
    hands: Array
    available: Array
    probabilities: Array
    choice: Array
    choice_advantages: Array
    """Q(s, a) - V(s) for every choice. Zero without `action_values`."""
    advantage: Array
    """How much better the choice made turned out than Q(s, a)."""
    returns: Array
    """The lambda-return after the choice made."""


class Networks(NamedTuple):
    policy: Network
    critic: Perceptron
    magnet: Network | None
    heads: nn.ModuleDict


def _column(name: str) -> functools.cached_property[Tensor]:
    return functools.cached_property(lambda batch: batch.taken(getattr(batch.targets, name)))


class Minibatch:
    """What a loss is given. Each tensor has a row a decision, and is made when first asked for."""

    available = _column("available")
    choice = _column("choice")
    choice_advantages = _column("choice_advantages")
    advantage = _column("advantage")
    returns = _column("returns")
    _inputs = _column("inputs")

    def __init__(
        self,
        networks: Networks,
        targets: Targets,
        sample: Sample,
        widths: Widths,
        action_values: bool,
    ) -> None:
        self.targets, self.model = targets, getattr(networks.policy, "model", networks.policy)
        self._networks, self._sample = networks, sample
        self._widths, self._action_values = widths, action_values
        self._device = next(networks.critic.parameters()).device

    def taken(self, column: Array) -> Tensor:
        """This minibatch's rows of a column of the whole batch."""
        rows = column.take(self._sample.rows, axis=0)
        return torch.from_numpy(rows).to(self._device, non_blocking=True)

    @functools.cached_property
    def importance(self) -> Tensor:
        return self.taken(self._sample.importance)

    @property
    def features(self) -> Tensor:
        return self._inputs[:, : self._networks.policy.inputs]

    @property
    def privileged(self) -> Tensor:
        return self._inputs[:, self._widths.public :][:, : self._widths.privileged]

    @functools.cached_property
    def history(self) -> Tensor | None:
        return self.taken(self.targets.history).long() if self._widths.history else None

    @functools.cached_property
    def old_probability(self) -> Tensor:
        return of_choice(self.taken(self.targets.probabilities), self.choice)

    @functools.cached_property
    @torch.enable_grad()
    def _outputs(self) -> Outputs:
        logits, estimate, hidden = self._networks.policy.outputs(self.features, self.history)
        hidden = None if hidden is None else hidden.float()
        return Outputs(masked(logits, self.available), estimate, hidden)

    @property
    def logits(self) -> Tensor:
        """The policy's, with those of unavailable choices far below the rest."""
        return self._outputs.logits

    @property
    def estimate(self) -> Tensor | None:
        """A built-in policy's own estimate of the return."""
        return self._outputs.value

    @property
    def hidden(self) -> Tensor | None:
        """What the policy's last linear layer was given."""
        return self._outputs.hidden

    @functools.cached_property
    @torch.no_grad()
    def magnet_logits(self) -> Tensor:
        if (magnet := self._networks.magnet) is None:
            return torch.zeros_like(self.choice_advantages)
        return magnet.outputs(self.features, self.history).logits

    @functools.cached_property
    @torch.enable_grad()
    def value(self) -> Tensor:
        """The critic's, of the choice made."""
        critic = self._networks.critic
        offsets, level = critic(self._inputs[:, : critic.inputs])
        value: Tensor = level + of_choice(offsets, self.choice) if self._action_values else level
        return value

    @functools.cached_property
    def true_hands(self) -> Tensor:
        """[rows, seats, 52]: 1 for each card in each hand, from the deciding seat to its left."""
        octets = self.targets.hands[self._sample.rows].astype("<i8")[..., None].view(np.uint8)
        cards = np.unpackbits(octets, axis=2, count=CARDS, bitorder="little")
        return torch.from_numpy(cards).to(self._device, torch.float32)

    def head(self, name: str, outputs: int) -> Tensor:
        """A linear layer on `hidden`, made at its first use, and trained and saved with the run."""
        if self.hidden is None:
            raise ValueError("a head needs a network with a torch.nn.Linear to read `hidden` from")
        if name not in (heads := self._networks.heads):
            outputs = whole_number("a head's outputs", outputs, 1, MAX_WIDTH)
            heads[name] = zero_head(self.hidden.shape[-1], outputs, self.hidden.device)
        predicted: Tensor = heads[name](self.hidden)
        return predicted


def zero_head(inputs: int, outputs: int, device: torch.device) -> nn.Module:
    """It draws no random numbers, so it is the same whenever and wherever it is made."""
    head: nn.Module = nn.utils.skip_init(nn.Linear, inputs, outputs, device=device)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head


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
