"""Views that are built only when a player looks at them, which takes longer than a whole move."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any


def lazy_view(view_type: type, build: Callable[[], Any]) -> Any:
    """A proxy for `build()`, if that is a plain dataclass."""
    proxy_type = _proxy_type(view_type)
    if proxy_type is None:
        return build()
    proxy: Any = object.__new__(proxy_type)
    object.__setattr__(proxy, "_build", build)
    return proxy


@functools.cache
def _proxy_type(view_type: type) -> type | None:
    """A subclass, so that `dataclasses.asdict` and the like accept a proxy."""
    if not dataclasses.is_dataclass(view_type) or hasattr(view_type, "__slots__"):
        return None
    return type(view_type.__name__, (view_type,), {"__getattribute__": _read_from_view})


def _read_from_view(proxy: Any, name: str) -> Any:
    own = object.__getattribute__(proxy, "__dict__")
    if "_view" not in own:
        own["_view"] = own["_build"]()
    return getattr(own["_view"], name)
