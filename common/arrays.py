"""Type aliases for NumPy's arrays."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Kernels read its fields as attributes."""

signed = cast(Callable[[Any], int], np.int64)
"""In a kernel `int` leaves a narrow or unsigned number as it is, and this does not."""
