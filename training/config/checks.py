"""What can be known to be wrong with a config before any training."""

from collections.abc import Collection

from ..storage.starting import shaped_like, starting_points
from ..trainer import Trainer
from .resolved import PARTS, Config


def check(config: Config, varied: Collection[str] | None = None) -> None:
    """Raise now if the run could not start, or if it would not use a setting as it was given.

    `varied` limits the second to those settings, such as a sweep's axes.
    """
    starts = starting_points(config)
    config = shaped_like(starts, config)
    for part in PARTS:
        config.part(part)
    trainer = Trainer(config, starts)
    settings, task = config.settings, trainer.task
    reasons = {}
    if all(each.encoding.name != settings.encoding for each in trainer.learners):
        reasons["encoding"] = (
            f"{task.name} has only the {trainer.learners[0].encoding.name} encoding"
        )
    if settings.critic_sees_cards and not task.privileged:
        reasons["critic_sees_cards"] = f"{task.name} gives the critic no privileged features"
    if not settings.opponents and settings.opponent_share < 1:
        reasons["opponent_share"] = "there are no opponents"
    for name, reason in reasons.items():
        if name in (config.given if varied is None else varied):
            raise ValueError(f"{name} = {getattr(settings, name)!r} is not used: {reason}")
