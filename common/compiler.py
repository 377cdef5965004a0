"""Numba compilation. A loop that serves every game is a closure over one game's kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from .kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counting, array arguments cost nothing to pass on.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy", "nogil": True}


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL and allocates no arrays."""
    return cast(Function, _Kernel(function, {}, _OPTIONS | {"forceinline": False}))


def inlined(function: Function) -> Function:
    """A kernel that is compiled into each of its callers, for the hottest paths."""
    return cast(Function, _Kernel(function, {}, _OPTIONS | {"forceinline": True}))


class _Kernel(CPUDispatcher):
    def __init__(self, function: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(function, local_types, options | {"nopython": True})
        # Numba offers no public way to give a function another cache.
        self._cache: Any = KernelCache(self)

    def compile(self, signature: Any) -> Any:
        """Also under NUMBA_DISABLE_JIT: the intrinsics in kernels do not exist as Python."""
        config: Any = numba.config
        with global_compiler_lock:
            disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = disabled
