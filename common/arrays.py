"""Type aliases for NumPy's arrays."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Kernels read its fields as attributes."""
