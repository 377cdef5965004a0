"""Finds the mistakes in an algorithm that would otherwise show late, or never."""

import abc
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.neural.network import Network
from ..common.options import real_number, whole_number
from .rollout.decisions import Decisions
from .states import made_in_advance


class Checked(abc.ABCMeta):
    """Checks each algorithm once it is made, and again at its first update."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        algorithm = super().__call__(*arguments, **keywords)
        _require_parts(algorithm)
        # This hides the method until it is first called.
        algorithm.learn = lambda *arguments: _first_update(algorithm, *arguments)
        return algorithm


def checked_options(
    defaults: Mapping[str, Any], ranges: Mapping[str, tuple[float, float]], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The defaults and, over them, what was given, if it has its default's type and is in range."""
    options = {**defaults, **given}
    for name, default in defaults.items():
        called, value = f"options.{name}", options[name]
        if type(default) in (int, float) and value is not default:
            number = whole_number if isinstance(default, int) else real_number
            options[name] = number(called, value, *ranges.get(name, ()))
        elif isinstance(default, bool | str) and not isinstance(value, type(default)):
            wanted = "text" if isinstance(default, str) else "true or false"
            raise TypeError(f"{called} must be {wanted}, not {value!r}")
    return options


def _require_parts(algorithm: Any) -> None:
    if not hasattr(algorithm, "_setup"):
        raise TypeError("its __init__ must begin with super().__init__(setup)")
    if not isinstance(getattr(algorithm, "policy", None), Network):
        raise TypeError(
            "its __init__ must set self.policy = setup.new_policy(); "
            "a module of your own goes in the setting network"
        )
    for name, shape in algorithm.notes.items():
        if not isinstance(shape, tuple):
            raise TypeError(f"notes[{name!r}] must be a row's shape, such as (), not {shape!r}")


def _first_update(algorithm: Any, decisions: Decisions, progress: float) -> Any:
    vars(algorithm).pop("learn", None)
    checksums, parts = _checksums(decisions), made_in_advance(algorithm.saved_attributes())
    curves = algorithm.learn(decisions, progress)
    if not isinstance(curves, Mapping | None):
        raise TypeError(f"learn must return a dict of curves or None, not {curves!r:.80}")
    for name, checksum in _checksums(decisions).items():
        if checksum != checksums.get(name):
            raise ValueError(
                f"learn changed decisions.{name}, whose pending rows the next batch needs; "
                "change a copy"
            )
    if _restores_itself(algorithm):
        return curves
    for path in sorted(made_in_advance(algorithm.saved_attributes()) - parts):
        raise ValueError(f"learn made {path}, which a resumed run would lack; make it in __init__")
    return curves


def _restores_itself(algorithm: Any) -> bool:
    return sum("restore" in vars(kind) for kind in type(algorithm).__mro__) > 1


def _checksums(decisions: Decisions) -> dict[str, int]:
    columns = decisions.columns().items()
    return {name: zlib.crc32(np.ascontiguousarray(column).tobytes()) for name, column in columns}
