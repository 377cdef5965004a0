"""Views that are built only when a player looks at them, which most moves never need."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any


def lazy_view(view_type: type, build: Callable[[], Any]) -> Any:
    """An object that turns into `build()` at its first use, if that is a plain dataclass."""
    stand_in = _stand_in_for(view_type)
    if stand_in is None:
        return build()
    view: Any = object.__new__(stand_in)
    object.__setattr__(view, "_build", build)
    return view


@functools.cache
def _stand_in_for(view_type: type) -> type | None:
    if not dataclasses.is_dataclass(view_type) or hasattr(view_type, "__slots__"):
        return None

    def become_real(view: Any, name: str) -> Any:
        fields = object.__getattribute__(view, "__dict__")
        fields.update(vars(fields.pop("_build")()))
        object.__setattr__(view, "__class__", view_type)
        return getattr(view, name)

    return type(view_type.__name__, (view_type,), {"__getattribute__": become_real})
