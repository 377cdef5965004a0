"""What an algorithm does, and what the run gives it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..agents.neural.network import Network, Outputs, Perceptron, masked, tensors
from ..agents.neural.perceptron import Layers
from ..common.arrays import Array
from .distributed import Ranks
from .hardware import Threads, is_compiled
from .optimiser import Optimiser
from .rollout.decisions import Decisions, Widths
from .settings import Settings
from .states import restore_attributes, state_of_attributes

Predictor = Callable[[Decisions], Array]


@dataclasses.dataclass(frozen=True)
class Setup:
    """What the run gives an algorithm to build itself from."""

    settings: Settings
    widths: Widths
    ranks: Ranks
    threads: Threads
    new_policy: Callable[[], Network]
    """A network as the settings describe it, with the game's first logits or `start_from`'s."""
    new_critic: Callable[[], Perceptron]
    """A perceptron that also reads the privileged features."""
    loss: Any = None
    """The setting of that name, imported."""

    @property
    def device(self) -> torch.device:
        return self.ranks.device

    def optimiser(self, network: nn.Module, kind: str | None = None) -> Optimiser:
        """`"soap"` or `"adam"`, by default as the settings say. It serves every rank."""
        return Optimiser(network, kind or self.settings.optimiser, self.ranks)

    def buffer(self, rows: int) -> Decisions:
        """Zeros in the shape of so many decisions, such as for a replay buffer."""
        return Decisions.empty(rows, self.widths)


class Algorithm:
    """Subclass this: make a network `self.policy` in `__init__`, and write `learn`.

    Attributes are saved and restored with the run, unless their names begin with `_`.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Its own options, which the setting `options` overrides."""
    is_thread_safe = False
    """Whether several threads may call `logits` and `appraise` at once."""
    policy: Network

    def __init__(self, setup: Setup) -> None:
        self.settings = setup.settings
        self.options = {**self.defaults, **(setup.settings.options or {})}
        self.generator = np.random.default_rng(0)
        """The run seeds it anew for each batch, and PyTorch's generator too."""
        self.notes: dict[str, tuple[int, ...]] = {}
        """The name and a row's shape of each float32 column that `decisions.notes` is to have."""
        self._setup = setup

    def logits(self, decisions: Decisions) -> Array:
        """[rows, choices], to play by. The columns from `probabilities` on are not yet filled."""
        return self.predict(self.policy, decisions)[:, 1:]

    def appraise(self, decisions: Decisions) -> Array | None:
        """Called once the choices are drawn. May return a number a row for the other seats.

        They find it in their `transfer`. Rows that are carried into a new batch come here
        again, for their `notes`, and pass nothing on then.
        """
        return None

    def learn(self, decisions: Decisions, progress: float) -> Mapping[str, float] | None:
        """Learn from a batch, without changing it. Returns curves to log, by name.

        `progress` is the share of the run that is done.
        """
        raise NotImplementedError

    def played(self) -> Network:
        """The network that is saved as the agent."""
        return self.policy

    def state(self) -> dict[str, Array]:
        given = ("settings", "options", "generator", "notes")
        return state_of_attributes(self, without=given)

    def restore(self, state: Mapping[str, Array]) -> None:
        restore_attributes(self, state)

    def outputs(self, network: Network, decisions: Decisions) -> Outputs:
        """Its `logits`, masked for a softmax, and its `value`, as tensors with gradients."""
        outputs = network.outputs(*tensors(network, decisions.inputs, decisions.history))
        return outputs._replace(logits=masked(outputs.logits, self.tensor(decisions.available)))

    def predict(self, network: Network, decisions: Decisions) -> Array:
        """[rows, 1 + choices]: its value and then its logits, fast and without gradients."""
        return self.predictor(network)(decisions)

    def predictor(self, network: Network) -> Predictor:
        """`predict` for many calls, which holds until the network next learns."""
        if is_compiled(network):
            weights = {name: each.numpy() for name, each in network.state_dict().items()}
            layers = Layers.from_arrays(weights)
            return lambda decisions: layers.outputs(decisions.inputs, decisions.available)

        @torch.no_grad()
        def in_pytorch(decisions: Decisions) -> Array:
            arguments = tensors(network, decisions.inputs, decisions.history)
            logits, value, _ = network.eval().outputs(*arguments)
            value = torch.zeros_like(logits[:, 0]) if value is None else value
            return torch.column_stack([value, logits]).cpu().numpy()

        return in_pytorch

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._setup.device)
