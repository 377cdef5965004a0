"""Numba compilation. A loop that serves every game is a closure over one game's kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from .kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL and allocates no arrays."""
    return _compile(function, inline=False)


def inlined(function: Function) -> Function:
    """A kernel that is compiled into each of its callers, for the hottest paths."""
    return _compile(function, inline=True)


def _compile(function: Function, inline: bool) -> Function:
    # Without reference counting, array arguments cost nothing to pass on.
    options: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
    compiled: Any = numba.njit(nogil=True, forceinline=inline, **options)(function)
    # Numba offers no public way to give a function another cache.
    compiled._cache = KernelCache(compiled)
    return compiled  # type: ignore[no-any-return]
