"""Stopped runs of checkpoint formats 1 and 2, which had one learner and always PPO."""

import itertools
import tomllib
from typing import Any

import numpy as np

from ...agents.neural.checkpoint import Checkpoint
from ...common.arrays import Array
from ..config.resolved import Config
from ..learner import Learner
from .states import prefixed

_NETWORKS = {"learner": "policy", "critic": "critic", "magnet": "magnet", "policy": "average"}


def in_todays_layout(saved: Checkpoint, learner: Learner, rank: int) -> dict[str, Array]:
    new: Any = learner.algorithm
    state = {"updates": np.array(saved.header.progress["updates"])}
    first_values = new.state()
    for old, name in _NETWORKS.items():
        # A user's network now also saves its loose tensors, which keep their first values.
        state |= {key: array for key, array in first_values.items() if key.startswith(f"{name}/")}
        state |= prefixed(name, saved.group(old))
    state |= prefixed("heads", saved.group("heads"))

    # The optimisers' weights were numbered in one run: the policy's, the critic's, the heads'.
    modules = {"policy": new.policy, "critic": new.critic} | {
        f"head {name}": new.heads[name] if name in new.heads else None  # noqa: SIM401
        for name in sorted({key.partition(".")[0] for key in saved.group("heads")})
    }
    numbers = itertools.count()
    for name, module in modules.items():
        for index in range(2 if module is None else len(list(module.parameters()))):
            moments = saved.group(f"optimiser{next(numbers)}")
            state |= prefixed(f"optimisers/{name}/{index}", moments)

    tables = {}
    for name, array in saved.group(f"rank{rank}").items():
        name = name.replace("pending.features", "pending.inputs").replace("tables.", "states/")
        tables[name.replace("pending.", f"pending/{learner.name}/")] = array
    return prefixed(f"learners/{learner.name}/algorithm", state) | prefixed("tables", tables)


def config_of(saved: Checkpoint, config: Config) -> dict[str, Any]:
    """The config in a run's checkpoint. Format 1 has none, so we take what it does show."""
    document = tomllib.loads(saved.header.progress.get("config") or config.as_toml())
    if "config" not in saved.header.progress:
        document["rules"], *document["also"] = saved.header.rules
        for setting, network in (("hidden", "policy"), ("critic_hidden", "critic")):
            document[setting] = saved.widths(network)[1:-1]
        if moments := saved.group("optimiser0"):
            document["optimiser"] = "soap" if "left" in moments else "adam"
    return document
