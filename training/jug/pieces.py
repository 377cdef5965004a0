"""Work is cut into pieces of about a second, so that a run can be saved or stopped between them."""

import itertools
from collections.abc import Callable, Iterable, Mapping

Piece = Callable[[], Mapping[str, float] | None]
"""Does its work, and may return curves to log."""


def spans(total: int, longest: int) -> Iterable[tuple[int, int]]:
    """The start and the end of each part of `range(total)`."""
    return itertools.pairwise([*range(0, total, longest), total])
