"""What an algorithm does, and what the run gives it."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..agents.neural.network import Network, Outputs, Perceptron, masked, tensors
from ..agents.neural.perceptron import Layers
from ..common.arrays import Array
from ..common.compiler import kernel
from ..common.options import real_number, whole_number
from ..envs.core.chance import branch, uniform
from ..envs.core.game import GameRules
from .config.settings import Settings
from .machine.distributed import Ranks
from .machine.hardware import Threads, is_compiled
from .optimisers.optimiser import Optimiser
from .rollout.decisions import Decisions, Widths
from .storage.states import restore_attributes, state_of

Predictor = Callable[[Decisions], Array]
# Every checkpoint of the run holds its buffers.
MAX_BUFFER_BYTES = 2**30
_GIVEN = ("settings", "options", "generator", "notes")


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
    rules: tuple[GameRules, ...] = ()
    """Each set of rules that the run plays. Poker has none."""

    @property
    def device(self) -> torch.device:
        return self.ranks.device

    def optimiser(self, network: nn.Module, kind: str | None = None) -> Optimiser:
        """`"soap"` or `"adam"`, by default as the settings say. It serves every rank."""
        return Optimiser(network, kind or self.settings.optimiser, self.ranks)

    def buffer(self, rows: int) -> Decisions:
        """Zeros in the shape of so many decisions, such as for a replay buffer."""
        row = sum(column.nbytes for column in Decisions.empty(1, self.widths).columns().values())
        if rows * row > MAX_BUFFER_BYTES:
            raise ValueError(
                f"a buffer of {rows:,} decisions is past the limit of {MAX_BUFFER_BYTES // 2**30} "
                f"GiB, which holds {MAX_BUFFER_BYTES // row:,} of them"
            )
        return Decisions.empty(rows, self.widths)


class Algorithm(abc.ABC):
    """Subclass this: make a network `self.policy` in `__init__`, and write `learn`.

    Attributes are saved and restored with the run, unless their names begin with `_`.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Its own options, which the setting `options` overrides."""
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The lowest and the highest value of those options that have limits."""
    learns_value = False
    """Whether it trains the value of the network that is played, for the agent to report."""
    is_thread_safe = False
    """Whether several threads may call `logits` and `appraise` at once."""
    policy: Network

    def __init__(self, setup: Setup) -> None:
        self.settings = setup.settings
        self.options = _checked_options(self.defaults, self.ranges, setup.settings.options or {})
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

        Those with the same algorithm find it in their `transfer`. Rows that are carried into a
        new batch come here again, for their `notes`, and pass nothing on then.
        """
        return None

    @abc.abstractmethod
    def learn(self, decisions: Decisions, progress: float) -> Mapping[str, float] | None:
        """Learn from a batch, without changing it. Returns curves to log, by name.

        `progress` is the share of the run that is done.
        """

    def played(self) -> Network:
        """The network that is saved as the agent."""
        return self.policy

    def state(self) -> dict[str, Array]:
        return state_of(self.saved_attributes())

    def restore(self, state: Mapping[str, Array]) -> None:
        restore_attributes(self, state)

    def saved_attributes(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name[0] != "_" and name not in _GIVEN and value is not self._setup
        }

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

    def minibatches(self, rows: Array) -> Iterator[Array]:
        """`rows` in shuffled parts, by the settings `epochs` and `minibatches`."""
        parts = self.settings.minibatches
        for _ in range(self.settings.epochs):
            # Every rank must take as many steps, and batch normalisation needs two rows.
            shuffled = np.resize(self.generator.permutation(rows), max(len(rows), 2 * parts))
            yield from np.array_split(shuffled, parts)

    def episode_uniforms(self, decisions: Decisions) -> Array:
        """A random number from 0 to 1 for each row, which its seat keeps for the whole episode."""
        uniforms = np.empty(len(decisions))
        _fill_uniforms(self.settings.seed, decisions.episode, decisions.seat, uniforms)
        return uniforms

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._setup.device)


def _checked_options(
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


@kernel
def _fill_uniforms(seed: int, episodes: Array, seats: Array, out: Array) -> None:
    for row in range(len(out)):
        out[row] = uniform(branch(np.uint64(seed), episodes[row]), seats[row])
