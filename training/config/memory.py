"""What a run's buffer holds, and how much memory the whole run needs."""

import collections
import itertools
import math
from collections.abc import Sequence

import numpy as np

from ...agents.neural.checkpoint import MAX_BYTES, MLP
from ...agents.neural.encoding import Encoding
from ...agents.neural.summary import SUMMARIES
from ..rollout.decisions import Widths, capacity
from ..tasks.task import Task
from .settings import Settings

MAX_RUN_BYTES = 16 * 2**30
# Saving holds the arrays, their joined copies and the file's bytes at once.
_COPIES_TO_SAVE = 3
_NETWORKS = "hidden and critic_hidden"


def widths_for(task: Task, encoding: Encoding, settings: Settings, context: int) -> Widths:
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
        context=context,
        choices=encoding.choices,
        seats=task.players,
        history=settings.history if reads_events else 0,
        event_width=task.event_width,
        keeps_hands=settings.loss is not None,
    )


def require_memory(task: Task, learners: Sequence[tuple[Widths, Settings]]) -> None:
    """Refuse a run that is too large to hold, or to save, before any of it is allocated."""
    run = learners[0][1]
    needs = collections.Counter({"tables": _COPIES_TO_SAVE * run.tables * task.table_bytes})
    for widths, settings in learners:
        needs.update(_needs(widths, settings))
    (most, _), total = needs.most_common()[0], needs.total()
    if total > MAX_RUN_BYTES:
        raise ValueError(
            f"this run needs {total / 2**30:.0f} GiB, and the limit is {MAX_RUN_BYTES // 2**30} "
            f"GiB; lower {most}"
        )
    if needs["tables"] / _COPIES_TO_SAVE + needs[_NETWORKS] / (1 + _COPIES_TO_SAVE) > MAX_BYTES:
        raise ValueError(
            f"this run's checkpoints would pass the limit of {MAX_BYTES // 2**30} GiB; lower {most}"
        )


def _needs(widths: Widths, settings: Settings) -> dict[str, int]:
    """One learner's bytes, by the settings that decide them."""
    columns, outputs = widths.columns().values(), widths.choices + 1
    row = sum(np.dtype(kind).itemsize * math.prod(shape) for kind, shape in columns) + 8 * outputs
    layers = [
        pair
        for hidden in (settings.hidden, settings.critic_hidden)
        for pair in itertools.pairwise((widths.inputs, *hidden, outputs))
    ]
    bases = 2 * sum(one**2 + other**2 for one, other in layers) * (settings.optimiser == "soap")
    # Five copies: the weights, their two moments, the magnet and the average.
    networks = 4 * (5 * sum(map(math.prod, layers)) + bases)
    recurrent = 40 * widths.history * (settings.hidden or (64,))[0] * (settings.network != MLP)
    passes = 12 * sum(map(sum, layers)) + 8 * widths.history * widths.event_width + recurrent
    return {
        # The first thread's buffer has room for all rows, and the others' hold them once more.
        "batch and tables": 2 * capacity(settings.batch, settings.tables, widths.seats) * row,
        "tables": _COPIES_TO_SAVE * settings.tables * widths.seats * row,
        _NETWORKS: (1 + _COPIES_TO_SAVE) * networks,
        "batch over minibatches": settings.batch // settings.minibatches * (row + passes),
    }
