"""An algorithm's attributes as named arrays, and back."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from ..agents.neural.network import array_of, load_arrays, state_arrays
from ..common.arrays import Array
from .optimiser import Optimiser, load_moments, moments_of
from .rollout.decisions import Decisions

_OPTIMISERS = (Optimiser, torch.optim.Optimizer)
_NUMBERS = (bool, int, float, np.generic)


def state_of_attributes(owner: Any, without: Collection[str]) -> dict[str, Array]:
    public = {name: each for name, each in vars(owner).items() if name[0] != "_"}
    return _state({name: each for name, each in public.items() if name not in without}, "")


def restore_attributes(owner: Any, state: Mapping[str, Array]) -> None:
    for name in {key.partition("/")[0] for key in state}:
        setattr(owner, name, _restored(getattr(owner, name, None), state, name))


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays named `prefix/...`, by the rest of their names."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def _state(value: Any, path: str) -> dict[str, Array]:
    if isinstance(value, nn.Module):
        return prefixed(path, state_arrays(value))
    if isinstance(value, _OPTIMISERS):
        return prefixed(path, moments_of(value))
    if isinstance(value, Decisions):
        return prefixed(path, value.columns())
    if isinstance(value, torch.Tensor):
        return {path: array_of(value)}
    if isinstance(value, (np.ndarray, *_NUMBERS)):
        return {path: np.array(value)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        parts = (_state(each, f"{path}/{key}".lstrip("/")) for key, each in value.items())
        return {name: array for part in parts for name, array in part.items()}
    raise TypeError(
        f"its attribute {path} is a {type(value).__name__}, which cannot be saved; use networks, "
        "optimisers, decisions, arrays, numbers or dicts of those, or begin the name with _"
    )


def _restored(value: Any, state: Mapping[str, Array], path: str) -> Any:
    """`value` is as a new algorithm has it."""
    parts = under(path, state)
    if isinstance(value, nn.Module):
        load_arrays(value, parts)
    elif isinstance(value, _OPTIMISERS):
        load_moments(value, parts)
    elif isinstance(value, Decisions):
        for name, column in value.columns().items():
            column[...] = parts[name]
    elif isinstance(value, dict):
        for key in {name.partition("/")[0] for name in parts}:
            value[key] = _restored(value.get(key), state, f"{path}/{key}")
    elif path not in state:
        raise ValueError(f"the saved run has {path}, which the algorithm's __init__ does not make")
    elif isinstance(value, torch.Tensor):
        value.data = torch.tensor(state[path], dtype=value.dtype, device=value.device)
    else:
        return state[path].item() if type(value) in _NUMBERS else state[path].copy()[()]
    return value
