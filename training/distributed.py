"""The processes of a run: one, or several that `torchrun` started."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from llvmlite.binding import get_host_cpu_features
from torch import distributed

from ..common.arrays import Array


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def average_gradients(self, optimiser: torch.optim.Optimizer) -> None:
        if self.count == 1:
            return
        gradients = [weight.grad for group in optimiser.param_groups for weight in group["params"]]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        parts = (flat / self.count).split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view_as(gradient))

    def sums(self, values: Sequence[float]) -> list[float]:
        if self.count == 1:
            return list(values)
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals)
        return totals.tolist()

    def gather(self, arrays: dict[str, Array]) -> list[dict[str, Array]]:
        """Every rank's arrays, in the order of the ranks."""
        everyones = [arrays] * self.count
        if self.count > 1:
            distributed.all_gather_object(everyones, arrays)
        return everyones


def device_named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    number = int(index or os.environ.get("LOCAL_RANK", "0"))
    if number >= torch.cuda.device_count():
        raise ValueError(f"device is {name!r}, but PyTorch finds no such GPU")
    return torch.device("cuda", number)


def precision_named(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        # Other processors emulate bfloat16, which is slower than float32.
        is_native = device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
        return torch.bfloat16 if is_native else torch.float32
    return torch.bfloat16 if name == "bfloat16" else torch.float32


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[Ranks]:
    """This process's place among those that `torchrun` started, if it started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Ranks(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
