"""Numba compilation with a disk cache that follows every source a kernel depends on.

Numba watches only the file that defines a function, so a changed callee or constant
elsewhere would leave stale machine code. Here each cache folder is named after the
kernel's file and all that it imports from this package, directly or not.
"""

import ast
import functools
import hashlib
import types
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba

Record: TypeAlias = Any
"""One element of a structured array. Kernels read its fields as attributes."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL and allocates no arrays."""
    return _compile(function, [function])


def inlined(function: Function) -> Function:
    """A kernel that is compiled into each of its callers, for the hottest paths."""
    return _compile(function, [function], inline=True)


def specialise(template: Function, name: str, **kernels: Any) -> Function:
    """Compile a copy of `template` in which the given global names mean `kernels`.

    This lets one loop serve every game. Closures and function arguments would too, but
    Numba cannot cache them.
    """
    copy: Any = types.FunctionType(template.__code__, template.__globals__ | kernels)
    copy.__qualname__ = f"{template.__qualname__}_{name}"
    callees = [callee.py_func for callee in kernels.values()]
    compiled: Function = _compile(copy, [template, *callees])
    return compiled


def _compile(
    function: Function, sources: Iterable[Callable[..., Any]], inline: bool = False
) -> Function:
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    digest = _digest(frozenset(Path(source.__code__.co_filename) for source in sources))
    root = Path(users_folder or Path(__file__).parent / "__pycache__")
    # Numba reads this setting once, while it decorates the function.
    config.CACHE_DIR = str(root / f"kernels-{digest}")
    try:
        # Without reference counting, array arguments cost nothing to pass on.
        options: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": inline}
        compiled: Any = numba.njit(cache=True, nogil=True, **options)(function)
    finally:
        config.CACHE_DIR = users_folder
    return compiled  # type: ignore[no-any-return]


@functools.cache
def _digest(files: frozenset[Path]) -> str:
    found = set(files)
    waiting = list(files)
    while waiting:
        new = _imported_files(waiting.pop()) - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(found))).hexdigest()[:16]


@functools.cache
def _imported_files(file: Path) -> frozenset[Path]:
    return frozenset(
        candidate
        for statement in ast.parse(file.read_bytes()).body
        if isinstance(statement, ast.ImportFrom) and statement.level
        for candidate in _candidates(file, statement)
        if candidate.is_file()
    )


def _candidates(file: Path, statement: ast.ImportFrom) -> Iterator[Path]:
    module = file.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
    for alias in statement.names:
        submodule = module / alias.name
        is_module = submodule.is_dir() or submodule.with_suffix(".py").is_file()
        target = submodule if is_module else module
        yield target.with_suffix(".py")
        yield target / "__init__.py"
