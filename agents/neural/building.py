"""From a checkpoint's header to a policy network in PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...common.arrays import Array
from ...envs.core.game import GAMES
from .checkpoint import FINGERPRINT, GRU, MLP, Checkpoint, Header
from .encoding import Encoding
from .network import (
    Network,
    Recurrent,
    Spec,
    blank_perceptron,
    isolated_torch,
    load_arrays,
    tensors,
)
from .parts import imported, is_same_part, name_of_part
from .summary import SUMMARIES
from .users_network import UsersNetwork


def new_policy(
    header: Header,
    encoding: Encoding,
    users_class: Any,
    generator: torch.Generator,
    first_logits: Sequence[float] = (),
) -> Network:
    """Layers that take no `generator` draw on PyTorch's global one."""
    if header.network == MLP:
        summary = SUMMARIES[header.game] if header.history else None
        inputs = encoding.features + (summary.size if summary else 0)
        perceptron = blank_perceptron(inputs, header.hidden, encoding.choices)
        perceptron.initialise(generator, first_logits)
        return perceptron
    events = GAMES[header.game].events if header.game in GAMES else None
    width = events.width if events else 0
    spec = Spec(encoding.features, encoding.choices, header.history, width, tuple(header.hidden))
    if header.network == GRU:
        recurrent = Recurrent(spec)
        recurrent.top.initialise(generator, first_logits)
        return recurrent
    own = UsersNetwork(header.network, imported("network", users_class), spec)
    own.first_logits[spec.choices - len(first_logits) :] = torch.tensor(first_logits)
    return own


def load_policy(network: Network, saved: Checkpoint) -> None:
    if isinstance(network, UsersNetwork):
        network.load(saved.group("policy"), saved.arrays.get(FINGERPRINT))
    else:
        load_arrays(network, saved.group("policy"))


def forward_of(
    saved: Checkpoint, encoding: Encoding, users_class: Any
) -> Callable[[Array, Array | None, Any], tuple[Array, Array | None]]:
    """The saved policy, as a function from features and histories to logits and values."""
    if users_class and not is_same_part(given := name_of_part(users_class), saved.header.network):
        raise ValueError(f"this checkpoint needs the class {saved.header.network}, not {given}")
    with isolated_torch(seed=0):
        network = new_policy(saved.header, encoding, users_class, torch.Generator()).eval()
        load_policy(network, saved)

    def forward(
        features: Array, histories: Array | None, _available: Any
    ) -> tuple[Array, Array | None]:
        with isolated_torch(), torch.no_grad():
            logits, value, _ = network.outputs(*tensors(network, features, histories))
        return logits.numpy(), None if value is None else value.numpy()

    return forward
