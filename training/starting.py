"""A run that starts from a checkpoint."""

import dataclasses
from typing import Any

import numpy as np

from .. import agents
from ..agents.neural import checkpoint
from ..agents.neural.checkpoint import BUILT_IN_NETWORKS, MLP, Checkpoint
from ..agents.neural.network import Network, Perceptron, load_arrays
from ..common.files import users_path
from ..common.options import word
from .buffer import Widths
from .config import Config


def starting_point(config: Config) -> Checkpoint | None:
    if (name := config.settings.start_from) is None:
        return None
    if not (config.all_rules and word(name) in agents.names(config.all_rules[0])):
        return checkpoint.load(users_path(name), config.game)
    if found := getattr(agents.make(name, config.all_rules[0]).policy, "checkpoint", None):
        return found  # type: ignore[no-any-return]
    if users_path(name).exists():
        return checkpoint.load(users_path(name), config.game)
    raise ValueError(f"start_from needs a network, and the agent {name!r} is none")


def shaped_like(start: Checkpoint | None, config: Config) -> Config:
    """The run takes its networks' kind and shapes from the checkpoint."""
    if start is None:
        return config
    header, settings = start.header, config.settings
    kind, is_own = header.network, header.network not in BUILT_IN_NETWORKS
    fits = settings.network not in BUILT_IN_NETWORKS if is_own else settings.network == kind
    if not fits and (is_own or "network" in config.given):
        raise ValueError(
            f"the checkpoint to start from needs network={kind!r}, not {settings.network!r}"
        )
    shapes: dict[str, Any] = {
        "network": settings.network if is_own else kind,
        "encoding": header.encoding,
        "hidden": start.widths("policy")[1:-1] if kind == MLP else header.hidden,
        # A perceptron can be given a memory, and none can be taken away.
        "history": settings.history or header.history,
    }
    if critic := start.widths("critic"):
        shapes["critic_hidden"] = critic[1:-1]
    return dataclasses.replace(config, settings=dataclasses.replace(settings, **shapes))


def load_start(start: Checkpoint, policy: Network, critic: Perceptron, widths: Widths) -> None:
    """Copy its weights in. A critic that saw other features stays as new."""
    for name, network in (("policy", policy), ("critic", critic)):
        arrays = start.group(name)
        if arrays and isinstance(network, Perceptron) and not start.header.history:
            first = arrays["layers.0.weight"]
            arrays["layers.0.weight"] = np.insert(first, [widths.encoded] * widths.summary, 0, 1)
        if network is policy or (arrays and arrays["layers.0.weight"].shape[1] == critic.inputs):
            load_arrays(network, arrays)
