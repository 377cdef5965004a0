"""The networks in PyTorch: the perceptron and the GRU."""

import contextlib
import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import torch
from torch import Tensor, nn

from ...common.arrays import Array
from ...envs.core.cards import CARDS, RANKS, SUIT_WORDS
from ...envs.core.events import NO_EVENTS

Module = TypeVar("Module", bound=nn.Module)

# Low enough that an unavailable choice has no probability, and finite so that 0 * it is 0.
_UNAVAILABLE = -1e30
# In bfloat16, PyTorch compiles and keeps a kernel for every shape that it meets.
_ROW_BLOCK = 128
# The GRU tells so many values of an event's column apart. Four columns are a set of cards.
_EVENT_VALUES = 64
_EMBEDDING_SCALE = 0.3
_CARD_SET = [NO_EVENTS.layout[suit] for suit in SUIT_WORDS]


@dataclass(frozen=True)
class Spec:
    """What a network is made for."""

    inputs: int
    choices: int
    history: int
    event_width: int
    hidden: tuple[int, ...]
    """The setting of that name, which a user's network may follow."""


class Outputs(NamedTuple):
    logits: Tensor
    value: Tensor | None
    hidden: Tensor | None
    """What the last layer was given."""


class Network(nn.Module):
    inputs: int

    def outputs(self, features: Tensor, history: Tensor | None = None) -> Outputs:
        raise NotImplementedError

    def copy(self) -> Self:
        return copy.deepcopy(self)


class Perceptron(Network):
    """Gives one number for each choice, and one for the position as a whole."""

    def __init__(self, inputs: int, hidden: Sequence[int], choices: int) -> None:
        super().__init__()
        self.inputs, self.hidden = inputs, tuple(hidden)
        # What the layers multiply in. Weights and outputs are always float32.
        self.precision = torch.float32
        self.widths = (inputs, *hidden, choices + 1)
        self.layers = nn.ModuleList(itertools.starmap(nn.Linear, itertools.pairwise(self.widths)))

    def initialise(self, generator: torch.Generator, last_outputs: Sequence[float] = ()) -> None:
        """Start with all outputs near zero, but for those of the last few choices."""
        for layer in self.layers:
            assert isinstance(layer, nn.Linear)
            gain = 0.01 if layer is self.layers[-1] else 1.0
            nn.init.orthogonal_(layer.weight, gain, generator)
            nn.init.zeros_(bias := layer.bias)
        bias.data[len(bias) - len(last_outputs) :] = torch.tensor(last_outputs)

    def forward(self, features: Tensor, history: Tensor | None = None) -> tuple[Tensor, Any]:
        return self.outputs(features)[:2]

    def outputs(self, features: Tensor, history: Tensor | None = None) -> Outputs:
        *hidden, last = self.layers
        rows, features = len(features), features.to(self.precision)
        if self.precision == torch.bfloat16 and rows % _ROW_BLOCK:
            features = nn.functional.pad(features, (0, 0, 0, -rows % _ROW_BLOCK))
        for layer in hidden:
            features = self._through(layer, features).relu_()
        outputs = self._through(last, features)[:rows].float()
        return Outputs(outputs[:, 1:], outputs[:, 0], features[:rows])

    def _through(self, layer: Any, features: Tensor) -> Tensor:
        weight, bias = layer.weight.to(self.precision), layer.bias.to(self.precision)
        return nn.functional.linear(features, weight, bias)


class Recurrent(Network):
    """A GRU reads the events, oldest first, and a perceptron gets its state with the features."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.inputs, width = spec.inputs, (spec.hidden or (64,))[0]
        self._columns = [column for column in range(spec.event_width) if column not in _CARD_SET]
        self.embedding = nn.EmbeddingBag(len(self._columns) * _EVENT_VALUES, width, mode="sum")
        self.cards = nn.Linear(CARDS, width)
        for weight in (self.embedding.weight, self.cards.weight):
            nn.init.normal_(weight, std=_EMBEDDING_SCALE)
        self.cell = nn.GRUCell(width, width)
        # An update gate that starts out mostly shut lets early events reach the gradient.
        nn.init.constant_(self.cell.bias_hh[width : 2 * width], 2.0)
        self.top = Perceptron(spec.inputs + width, spec.hidden, spec.choices)

    def outputs(self, features: Tensor, history: Tensor | None = None) -> Outputs:
        assert history is not None
        # Most of a history is padding. With the longest first, each step reads a prefix of rows.
        is_told = history.any(2)
        order = is_told.sum(1).argsort(descending=True, stable=True)
        is_told = is_told[order].T
        state = features.new_zeros(0, self.cell.hidden_size)
        for read in self._read(history[order].transpose(0, 1)[is_told]).split(
            is_told.sum(1).tolist()
        ):
            if len(read):
                state = self.cell(read, _with_rows(state, len(read)))
        state = _with_rows(state, len(order))[order.argsort()]
        return self.top.outputs(torch.cat([features, state], dim=1))

    def _read(self, events: Tensor) -> Tensor:
        offsets = torch.arange(len(self._columns), device=events.device) * _EVENT_VALUES
        values = events[:, self._columns].clamp(0, _EVENT_VALUES - 1) + offsets
        cards = events[:, _CARD_SET, None] >> torch.arange(RANKS, device=events.device) & 1
        read: Tensor = self.embedding(values) + self.cards(cards.flatten(1).float())
        return read


def _with_rows(state: Tensor, rows: int) -> Tensor:
    return nn.functional.pad(state, (0, 0, 0, rows - len(state)))


def blank_perceptron(inputs: int, hidden: Sequence[int], choices: int) -> Perceptron:
    """A network to initialise or load. Making it leaves PyTorch's global generator alone."""
    with torch.random.fork_rng(devices=[]):
        return Perceptron(inputs, hidden, choices)


def state_arrays(module: nn.Module) -> dict[str, Array]:
    return {name: array_of(tensor) for name, tensor in module.state_dict().items()}


def array_of(tensor: Tensor) -> Array:
    """A copy. NumPy has no bfloat16, and float32 holds it exactly."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy().copy()


def load_arrays(network: Module, arrays: Mapping[str, Array]) -> Module:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise ValueError(f"the saved weights do not fit the network: {error}") from error
    return network


def masked(logits: Tensor, available: Tensor) -> Tensor:
    """`logits`, ready for a softmax over the available choices."""
    return torch.where(available, logits, _UNAVAILABLE)


def tensors(network: Network, features: Array, history: Array | None) -> tuple[Tensor, Any]:
    """The network's arguments, from rows that may hold more features than it reads."""
    device = next(network.parameters(), torch.empty(0)).device
    seen = torch.from_numpy(features).to(device, non_blocking=True)[:, : network.inputs]
    if history is None or not history.shape[1]:
        return seen, None
    return seen, torch.tensor(history, device=device).long()


@contextlib.contextmanager
def isolated_torch(threads: int = 1, seed: int | None = None) -> Iterator[None]:
    """Set aside the caller's global switches of PyTorch and, given a seed, its generators.

    With one thread PyTorch starts no pool, which would spin on a busy machine and hang in a fork.
    """
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        if seed is not None:
            gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
            stack.enter_context(torch.random.fork_rng(gpus))
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
        yield
