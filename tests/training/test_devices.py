"""The GPU's path, as far as it can be tried without one."""

import contextlib

import pytest
import torch
from tiny_runs import trainer_for
from torch import nn

from jugurk.agents.neural.network import isolated_torch
from jugurk.envs import jug
from jugurk.training.machine import distributed, hardware


@pytest.fixture
def gpus(monkeypatch):
    """Two simulated GPUs. Gives the number of each one that is seeded."""
    current, seeded = [0], []

    @contextlib.contextmanager
    def made_current(device):
        current.append(device.index)
        yield
        current.pop()

    stand_ins = {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "init": lambda: None,
        "is_initialized": lambda: True,
        "device": made_current,
        "current_device": lambda: current[-1],
        "manual_seed": lambda seed: seeded.append(current[-1]),
        "get_rng_state": lambda device: None,
        "set_rng_state": lambda state, device: None,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch.random, "fork_rng", lambda devices: contextlib.nullcontext())
    return seeded


@pytest.mark.usefixtures("gpus")
def test_auto_keeps_the_compiled_kernels_on_a_machine_with_a_gpu():
    assert hardware.device_named("auto") == torch.device("cpu")
    assert hardware.device_named("cuda:1") == torch.device("cuda", 1)


def test_a_run_seeds_its_own_gpu_and_leaves_the_current_one_as_it_was(gpus):
    with distributed.joined(torch.device("cuda", 1)), isolated_torch(seed=3):
        assert gpus == [1]
    assert torch.cuda.current_device() == 0


@pytest.mark.usefixtures("gpus")
@pytest.mark.parametrize(
    ("ranks", "has_nccl", "backend"), [(2, True, "nccl"), (2, False, "gloo"), (4, True, "gloo")]
)
def test_nccl_is_chosen_only_where_it_can_work(ranks, has_nccl, backend, monkeypatch):
    chosen = []
    for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.setenv(name, str(ranks))
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(torch.distributed, "init_process_group", chosen.append)
    for name in ("get_rank", "get_world_size", "destroy_process_group"):
        monkeypatch.setattr(torch.distributed, name, int)
    with distributed.joined(torch.device("cuda", 0)):
        assert chosen == [backend]


class Weighted(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.ones(()))

    def forward(self, batch, terms):
        return self.weight * sum(terms.values())


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_all_that_learns_is_moved_to_the_runs_device(network, monkeypatch):
    # PyTorch's "meta" device holds shapes and no numbers, and refuses to mix with the CPU.
    monkeypatch.setattr("jugurk.training.trainer.device_named", lambda _: torch.device("meta"))
    ppo = trainer_for(jug.Rules(), network=network, loss=Weighted).learners[0].algorithm
    modules = (ppo.policy, ppo.critic, ppo.magnet, ppo.average, ppo.heads)
    assert all(module.state_dict() for module in modules)
    assert {t.device.type for module in modules for t in module.state_dict().values()} == {"meta"}
