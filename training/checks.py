"""What can be known to be wrong with a config before any training."""

from collections.abc import Collection

import torch

from ..agents.neural.building import new_policy
from ..agents.neural.checkpoint import BUILT_IN_NETWORKS, Header
from ..agents.neural.encoding import encoding_for
from ..agents.neural.network import own_switches
from .config import PARTS, Config
from .hardware import device_named
from .memory import require_room, widths_for
from .starting import shaped_like, starting_point


def check(config: Config, varied: Collection[str] | None = None) -> None:
    """Raise now if the run could not start, or if it would not use a setting as it was given.

    `varied` limits the second to those settings, such as a sweep's axes.
    """
    shaped = shaped_like(starting_point(config), config)
    settings, task = shaped.settings, shaped.task()
    device_named(settings.device)
    for part in PARTS:
        config.part(part)
    encoding = encoding_for(settings.encoding, task.name, task.observation_size, task.actions)
    require_room(task, widths_for(task, encoding, settings), settings)
    if settings.network not in BUILT_IN_NETWORKS:
        shape = {
            "network": settings.network,
            "hidden": settings.hidden,
            "history": settings.history,
        }
        header = Header(task.name, "", encoding.name, [], 0, **shape)  # type: ignore[arg-type]
        with own_switches(seed=0):
            new_policy(header, encoding, config.part("network"), torch.Generator())
    reasons = replaced(config, shaped)
    if encoding.name != settings.encoding:
        reasons["encoding"] = f"{task.name} has only the plain encoding"
    if settings.critic_sees_cards and not task.privileged:
        reasons["critic_sees_cards"] = f"{task.name} gives the critic no privileged features"
    if not settings.opponents and settings.opponent_share < 1:
        reasons["opponent_share"] = "there are no opponents"
    for name, reason in reasons.items():
        if name in (config.given if varied is None else varied):
            raise ValueError(f"{name} = {getattr(config.settings, name)!r} is not used: {reason}")


def replaced(config: Config, shaped: Config) -> dict[str, str]:
    """The given settings that the checkpoint to start from overrides, each with the reason."""
    return {
        name: f"start_from brings its own, {used!r}"
        for name, used in vars(shaped.settings).items()
        if name in config.given and used != getattr(config.settings, name)
    }
