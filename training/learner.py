"""One of a run's learners: its settings, how it sees the game, and its algorithm."""

import contextlib
import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from ..agents.neural.building import new_policy
from ..agents.neural.checkpoint import FINGERPRINT, Checkpoint, Header, layout_name, network_arrays
from ..agents.neural.encoding import encoding_for
from ..agents.neural.network import Network, Perceptron, blank_perceptron
from ..agents.neural.parts import blamed
from ..agents.neural.policy import NetworkPolicy
from ..agents.neural.users_network import UsersNetwork
from ..common.arrays import Array
from .algorithm import Algorithm, Setup
from .algorithms.mistakes import learn_checked, require_parts
from .config.memory import widths_for
from .config.resolved import Config
from .config.settings import Settings
from .machine.distributed import Ranks
from .machine.hardware import Threads, precision_for
from .rollout.decisions import Decisions
from .storage.starting import load_critic, load_start
from .storage.states import prefixed, under
from .tasks.task import Task

_LARGEST = float(np.finfo(np.float32).max)


class Learner:
    """It has no algorithm until `begin` is called."""

    algorithm: Algorithm

    def __init__(
        self, name: str, config: Config, task: Task, context: int, ranks: Ranks, threads: Threads
    ) -> None:
        self.name, self.settings = name, config.settings_of(name)
        self._config, self._task, self._ranks, self._threads = config, task, ranks, threads
        self._kind = config.algorithm_of(name)
        sizes = task.observation_size, task.actions
        all_moves = bool(self.settings.all_moves)
        self.encoding = encoding_for(self.settings.encoding, task.name, *sizes, all_moves)
        self.widths = widths_for(task, self.encoding, self.settings, context)
        self.life = 0
        """How many times it has begun anew."""

    def begin(self, settings: Settings, seed: int, start: Checkpoint | None) -> None:
        """Make its algorithm, with new weights or with those of `start`."""
        generator = torch.Generator().manual_seed(seed)
        setup = Setup(
            settings,
            self.widths,
            self._ranks,
            self._threads,
            new_policy=lambda: self._new_policy(generator, start),
            new_critic=lambda: self._new_critic(generator, start),
            loss=self._config.part("loss", self.name),
            rules=self._config.all_rules,
        )
        with self._blamed():
            self.algorithm, self._has_learned = self._kind(setup), False
            require_parts(self.algorithm)
            if not isinstance(self.algorithm.played(), Network):
                raise TypeError("the network that is played must come from setup.new_policy()")
        owned = vars(self.algorithm).values()
        if self._ranks.count > 1 and any(isinstance(o, torch.optim.Optimizer) for o in owned):
            raise ValueError(
                f"algorithm {settings.algorithm!r} must use setup.optimiser(network) under "
                "torchrun, since PyTorch's own would not share gradients between the ranks"
            )

    def empty_decisions(self, rows: int) -> Decisions:
        return Decisions.empty(rows, self.widths, self.algorithm.notes)

    def logits(self, decisions: Decisions) -> Array:
        with self._blamed():
            logits = np.asarray(self.algorithm.logits(decisions), np.float32)
            if logits.shape != decisions.available.shape:
                raise ValueError(f"logits of shape {logits.shape}, not {decisions.available.shape}")
        return logits

    def appraise(self, decisions: Decisions) -> Array | None:
        with self._blamed():
            amounts = self.algorithm.appraise(decisions)
            return None if amounts is None else np.asarray(amounts, "f4").reshape(len(decisions))

    def learn(self, decisions: Decisions, progress: float) -> dict[str, float]:
        with self._blamed():
            if self._has_learned:
                curves = self.algorithm.learn(decisions, progress)
            else:
                curves, self._has_learned = learn_checked(self.algorithm, decisions, progress), True
            return {name: float(value) for name, value in (curves or {}).items()}

    def is_finite(self, curves: Mapping[str, float]) -> bool:
        networks = (each for each in vars(self.algorithm).values() if isinstance(each, Network))
        sums = (float(w.detach().sum()) for network in networks for w in network.parameters())
        return all(abs(each) < _LARGEST for each in curves.values()) and math.isfinite(sum(sums))

    def state(self) -> dict[str, Array]:
        with self._blamed():
            state, played = prefixed("algorithm", self.algorithm.state()), self.algorithm.played()
        if isinstance(played, UsersNetwork):
            state[FINGERPRINT] = played.fingerprint()
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.algorithm.restore(under("algorithm", state))
        if isinstance(played := self.algorithm.played(), UsersNetwork):
            played.require_answers(state.get(FINGERPRINT))

    def checkpoint(self, steps: int) -> Checkpoint:
        """The network that is played, and the critic for training that starts from it."""
        arrays = network_arrays("policy", self.algorithm.played())
        if isinstance(critic := getattr(self.algorithm, "critic", None), Perceptron):
            arrays |= network_arrays("critic", critic)
        return Checkpoint(self.header(steps), arrays)

    def policy(self, saved: Checkpoint) -> NetworkPolicy:
        """One of its checkpoints, to be played."""
        sizes = self._task.observation_size, self._task.actions
        return NetworkPolicy(saved, *sizes, network=self._config.part("network", self.name))

    def header(self, steps: int) -> Header:
        task, settings = self._task, self.settings
        return Header(
            game=task.name,
            layout=layout_name(task.name),
            encoding=self.encoding.name,
            rules=task.rules,
            steps=steps,
            network=settings.network,
            hidden=list(settings.hidden),
            history=settings.history,
            all_moves=bool(settings.all_moves),
            series=settings.series,
            has_value=self._kind.learns_value,
        )

    def _new_policy(self, generator: torch.Generator, start: Checkpoint | None) -> Network:
        users_class, first_logits = self._config.part("network", self.name), self._task.first_logits
        policy = new_policy(self.header(0), self.encoding, users_class, generator, first_logits)
        if not any(weight.requires_grad for weight in policy.parameters()):
            raise ValueError(f"network {self.settings.network!r} has no weights to train")
        if isinstance(policy, UsersNetwork):
            policy.require_savable()
        if start:
            load_start(start, policy, self.widths)
        self._place(policy)
        return policy

    def _new_critic(self, generator: torch.Generator, start: Checkpoint | None) -> Perceptron:
        settings, widths = self.settings, self.widths
        inputs = widths.inputs if settings.critic_sees_cards else widths.public
        critic = blank_perceptron(inputs, settings.critic_hidden, widths.choices)
        critic.initialise(generator)
        if start:
            load_critic(start, critic, widths)
        self._place(critic)
        return critic

    def _place(self, network: Network) -> None:
        self._ranks.follow_first(network.to(self._ranks.device).eval())
        if isinstance(network, Perceptron):
            network.precision = precision_for(self.settings, self._ranks.device)

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        """Name a user's algorithm in whatever it raises."""
        name = self.settings.algorithm
        with blamed(f"algorithm {name!r}") if ":" in name else contextlib.nullcontext():
            yield
