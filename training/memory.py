"""What a run's buffer holds, and how much memory the whole run needs."""

import itertools
import math

import numpy as np

from ..agents.neural.checkpoint import MAX_BYTES, MLP
from ..agents.neural.encoding import Encoding
from ..agents.neural.summary import SUMMARIES
from .buffer import Widths
from .rollout import capacity
from .settings import Settings
from .tasks.task import Task

MAX_RUN_BYTES = 16 * 2**30
# Saving holds the arrays, their joined copies and the file's bytes at once.
_COPIES_TO_SAVE = 3


def widths_for(task: Task, encoding: Encoding, settings: Settings) -> Widths:
    summary = SUMMARIES[task.name] if settings.history else None
    if settings.history and settings.network == MLP and not summary:
        raise ValueError(
            f"{task.name} has no summary of its history for the network 'mlp'; choose 'gru'"
        )
    reads_events = settings.network != MLP or settings.loss
    return Widths(
        encoded=encoding.features,
        summary=summary.size if summary else 0,
        privileged=task.privileged,
        choices=encoding.choices,
        seats=task.players,
        history=settings.history if reads_events else 0,
        event_width=task.event_width,
        keeps_hands=settings.loss is not None,
    )


def require_room(task: Task, widths: Widths, settings: Settings) -> None:
    """Refuse a run that is too large to hold, or to save, before any of it is allocated."""
    row = sum(np.dtype(kind).itemsize * math.prod(shape) for kind, shape in widths.columns())
    inputs, outputs = widths.public + widths.privileged, widths.choices + 1
    layers = [
        pair
        for hidden in (settings.hidden, settings.critic_hidden)
        for pair in itertools.pairwise((inputs, *hidden, outputs))
    ]
    bases = 2 * sum(one**2 + other**2 for one, other in layers) * (settings.optimiser == "soap")
    # The weights, their moments, the magnet and the average; and then a backward pass's room.
    networks = 4 * (5 * sum(map(math.prod, layers)) + bases)
    recurrent = 40 * widths.history * (settings.hidden or (64,))[0] * (settings.network != MLP)
    passes = 12 * sum(map(sum, layers)) + 8 * widths.history * widths.event_width + recurrent
    tables = settings.tables * (task.table_bytes + task.players * row)
    needs = {
        "batch and tables": capacity(settings.batch, settings.tables, task.players)
        * (row + 12 * outputs + 24),
        "tables": _COPIES_TO_SAVE * tables,
        "hidden and critic_hidden": (1 + _COPIES_TO_SAVE) * networks,
        "batch over minibatches": settings.batch // settings.minibatches * (row + passes),
    }
    total, most = sum(needs.values()), max(needs, key=needs.__getitem__)
    if total > MAX_RUN_BYTES:
        raise ValueError(
            f"this run needs {total / 2**30:.0f} GiB, and the limit is {MAX_RUN_BYTES // 2**30} "
            f"GiB; lower {most}"
        )
    if tables + networks > MAX_BYTES:
        raise ValueError(
            f"this run's checkpoints would pass the limit of {MAX_BYTES // 2**30} GiB; lower {most}"
        )
