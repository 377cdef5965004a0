"""From a name, a path or `module:factory` to an agent."""

import copy
import functools
import inspect
import numbers
import os
import pkgutil
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from ..common.files import users_path
from ..common.options import suggestion, whole_number
from ..envs.core.game import GameRules, game_of
from ..envs.core.history import MAX_HISTORY
from .contract import FAILURES, Agent, AgentError, Player, PlayerSource, Policy, failure
from .ladder import LADDER, MODELS

Factory: TypeAlias = Callable[[Any, int | None], Policy | Player]
AgentSpec: TypeAlias = str | os.PathLike[str] | Factory | Policy | Player

MAX_CONCURRENCY = 256
_IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")


def names(rules: GameRules) -> list[str]:
    """The built-in agents for these rules."""
    rungs = LADDER[game_of(rules).name].items()
    return [name for name, rung in rungs if rung.only_for in (None, rules)]


def make(agent: AgentSpec, rules: GameRules, seed: int | None = None, **options: Any) -> Agent:
    """An agent for these rules.

    `agent` is a built-in name, the path of a checkpoint or a run folder, `"module:factory"`,
    such a factory itself, or an object with `probabilities` or `choose`. `options` go to the
    factory. In a built-in name, `"search@200"` is short for the option `budget=200`.
    """
    game_of(rules)
    seed = None if seed is None else whole_number("seed", seed, low=0)
    name = name_of(agent)
    if isinstance(agent, Agent):
        if agent.rules.game != rules.game:
            raise AgentError(f"agent {name!r} plays {agent.rules.game}, not {rules.game}")
        return Agent(name, agent.policy, rules, seed)
    is_object = not isinstance(agent, type)
    if isinstance(agent, str | os.PathLike):
        factory = _named_factory(agent, rules, options)
    elif is_object and hasattr(agent, "probabilities"):
        return Agent(name, agent, rules, seed)
    elif is_object and hasattr(agent, "choose"):
        factory = functools.partial(_call_users, name, _fresh(agent) or _Copies(agent))
    elif callable(agent):
        factory = functools.partial(_call_users, name, functools.partial(agent, **options))
    else:
        raise TypeError(f"an agent must be a name, a path or a factory, not {agent!r}")
    return Agent(name, _policy_or_players(name, factory, rules, seed), rules, seed)


def read_once(agent: AgentSpec, rules: GameRules, network: Any = None) -> AgentSpec:
    """`agent` for making many times over. A checkpoint is read now, as its file may change."""
    if not isinstance(agent, str | os.PathLike) or _IMPORT_PATH.fullmatch(os.fspath(agent)):
        return agent
    is_file = _built_in(agent, rules) is None and users_path(agent).exists()
    made = make(agent, rules, **({"network": network} if network and is_file else {}))
    return made if hasattr(made.policy, "checkpoint") else agent


def name_of(agent: AgentSpec) -> str:
    """What results and errors call this agent."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__))


def _policy_or_players(name: str, factory: Factory, rules: GameRules, seed: int | None) -> Any:
    """The first object that a factory makes shows which kind of agent it is."""
    made: Any = factory(rules, seed)
    if callable(getattr(made, "probabilities", None)):
        return made
    if not callable(getattr(made, "choose", None)):
        raise AgentError(
            f"agent {name!r} has no method probabilities(observations, masks), "
            "nor choose(view, events, legal)"
        )
    if fresh := _fresh(made):
        factory = functools.partial(_call_users, name, fresh)
        made = factory(rules, seed)
    at_once = getattr(made, "concurrency", 1)
    at_once = whole_number(f"the concurrency of agent {name!r}", at_once, 1, MAX_CONCURRENCY)
    keeps_transcript = isinstance(getattr(made, "transcript", None), list)
    if "observation" not in inspect.signature(made.choose).parameters:
        return PlayerSource(factory, at_once, keeps_transcript)
    history = getattr(made, "history", 0)
    # A player may use the attribute for something else, such as a list of its own.
    history = history if isinstance(history, numbers.Integral) else 0
    history = whole_number(f"the history of agent {name!r}", history, 0, MAX_HISTORY)
    return PlayerSource(factory, at_once, keeps_transcript, observes=True, history=history)


def _built_in(agent: str | os.PathLike[str], rules: GameRules) -> tuple[str, dict[str, Any]] | None:
    """The `module:factory` of a built-in name, and the option that follows its `@`."""
    if not isinstance(agent, str):
        return None
    word, _, argument = (part.strip() for part in agent.partition("@"))
    if rung := LADDER[rules.game].get(word.lower()):
        budget = {"budget": int(argument) if argument.isdecimal() else argument}
        return f"{__package__}.{rung.factory}", budget if argument else {}
    if word.lower() in MODELS and argument:
        return MODELS[word.lower()], {"model": argument}
    return None


def _named_factory(
    agent: str | os.PathLike[str], rules: GameRules, options: dict[str, Any]
) -> Factory:
    name = os.fspath(agent)
    if built_in := _built_in(agent, rules):
        path, named = built_in
        factory = functools.partial(pkgutil.resolve_name(path), **named | options)
        return functools.partial(_call_built_in, name, factory)
    if name and users_path(name).exists():
        # Imported here, so that the other agents load without what a network needs.
        from .neural.policy import from_path

        return lambda rules, _: from_path(users_path(name), rules, **options)
    if _IMPORT_PATH.fullmatch(name):
        return functools.partial(_call_users, name, functools.partial(_imported, name, options))
    if (word := name.strip().lower().rstrip("@")) in MODELS:
        raise AgentError(f"agent {name!r} needs the name of a model, as in '{word}@MODEL'")
    raise AgentError(
        f"unknown agent {name!r}: it is no file, folder or built-in agent of {rules.game}; "
        + suggestion(name, LADDER[rules.game])
    )


def _imported(path: str, options: dict[str, Any], rules: GameRules, seed: int | None) -> Any:
    found = pkgutil.resolve_name(path)
    if callable(found):
        return found(rules, seed, **options)
    # The name of a ready object, such as `text.Chat(complete)`.
    return found if hasattr(found, "probabilities") or _fresh(found) else _Copies(found)()


def _fresh(player: Any) -> Factory | None:
    """A player's own way of making another."""
    fresh = getattr(player, "fresh", None)
    return fresh if callable(fresh) else None


class _Copies:
    """So that no seat shares another's memory, and the user's own object stays as it was."""

    def __init__(self, player: Any) -> None:
        self._player = player

    def __call__(self, *_: Any) -> Any:
        try:
            return copy.deepcopy(self._player)
        except TypeError as error:
            raise TypeError(
                f"each seat needs its own copy of a player ({error}); give a factory instead"
            ) from error


def _call_built_in(name: str, factory: Factory, rules: GameRules, seed: int | None) -> Any:
    try:
        return factory(rules, seed)
    except TypeError as error:
        raise AgentError(f"agent {name!r}: {error}") from error


def _call_users(name: str, factory: Factory, rules: GameRules, seed: int | None) -> Any:
    try:
        return factory(rules, seed)
    except FAILURES as error:
        raise AgentError(f"agent {name!r} could not be made: it {failure(error)}") from error
