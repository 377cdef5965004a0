"""From a name, a path or `module:factory` to an agent."""

import os
import pkgutil
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from ..common.files import users_path
from ..common.options import suggestion, whole_number
from ..envs.core.game import GameRules, game_of
from .contract import Agent, AgentError, Policy
from .ladder import LADDER

Factory: TypeAlias = Callable[[Any, int | None], Policy]
AgentSpec: TypeAlias = str | os.PathLike[str] | Factory | Policy

_IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")


def names(rules: GameRules) -> list[str]:
    """The built-in agents for this game."""
    return list(LADDER[game_of(rules).name])


def make(agent: AgentSpec, rules: GameRules, seed: int | None = None, **options: Any) -> Agent:
    """An agent for these rules.

    `agent` is a built-in name, the path of a checkpoint or a run folder, `"module:factory"`,
    such a factory itself, or an object with `probabilities`. `options` go to the factory. In
    a built-in name, `"search@200"` is short for the option `budget=200`.
    """
    game_of(rules)
    seed = None if seed is None else whole_number("seed", seed, low=0)
    name = name_of(agent)
    if isinstance(agent, Agent):
        if agent.rules.game != rules.game:
            raise AgentError(f"agent {name!r} plays {agent.rules.game}, not {rules.game}")
        return Agent(name, agent.policy, rules, seed)
    if isinstance(agent, str | os.PathLike):
        policy = _named_policy(agent, rules, seed, options)
    elif hasattr(agent, "probabilities") and not isinstance(agent, type):
        policy = agent
    elif callable(agent):
        policy = _users_policy(name, lambda: agent(rules, seed, **options))
    else:
        raise TypeError(f"an agent must be a name, a path or a factory, not {agent!r}")
    return Agent(name, policy, rules, seed)


def read_once(agent: AgentSpec, rules: GameRules) -> AgentSpec:
    """`agent` for making many times over. A checkpoint is read now, as its file may change."""
    if isinstance(agent, str | os.PathLike) and not _IMPORT_PATH.fullmatch(os.fspath(agent)):
        made = make(agent, rules)
        return made if hasattr(made.policy, "checkpoint") else agent
    return agent


def name_of(agent: AgentSpec) -> str:
    """What results and errors call this agent."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__))


def _named_policy(
    agent: str | os.PathLike[str], rules: GameRules, seed: int | None, options: dict[str, Any]
) -> Any:
    name, ladder = os.fspath(agent), LADDER[rules.game]
    built_in, _, budget = name.strip().lower().partition("@")
    if isinstance(agent, str) and built_in in ladder:
        if budget:
            options = {"budget": int(budget) if budget.isdecimal() else budget, **options}
        factory = pkgutil.resolve_name(f"{__package__}.{ladder[built_in].factory}")
        try:
            return factory(rules, seed, **options)
        except TypeError as error:
            raise AgentError(f"agent {name!r}: {error}") from error
    if name and users_path(name).exists():
        # Imported here, so that the other agents load without PyTorch.
        from .neural.policy import from_path

        return from_path(users_path(name), rules, **options)
    if _IMPORT_PATH.fullmatch(name):
        return _users_policy(name, lambda: pkgutil.resolve_name(name)(rules, seed, **options))
    raise AgentError(
        f"unknown agent {name!r}: it is no file, folder or built-in agent of {rules.game}; "
        + suggestion(name, ladder)
    )


def _users_policy(name: str, build: Callable[[], Policy]) -> Policy:
    try:
        policy = build()
    except Exception as error:
        raise AgentError(
            f"agent {name!r} could not be made: {type(error).__name__}: {error}"
        ) from error
    if not callable(getattr(policy, "probabilities", None)):
        raise AgentError(f"agent {name!r} has no method probabilities(observations, masks)")
    return policy
