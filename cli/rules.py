"""The rules that a command plays by, when it is given agents."""

import argparse
import warnings
from collections.abc import Iterable

from ..agents.neural import checkpoint
from ..agents.origins import trained_for
from ..agents.registry import checkpoint_path
from ..common.documents import printable
from ..envs.core.game import GameRules
from ..evaluation.tournament.display import unusual_options
from .flags import given, rules_from


def rules_for(arguments: argparse.Namespace, agents: Iterable[str]) -> GameRules:
    """Those of the `--rules.*` flags or, with none, those that the checkpoints were trained for."""
    rules = rules_from(arguments)
    trained = {
        name: known
        for name in agents
        if (path := checkpoint_path(name, rules.game))
        and (known := trained_for(checkpoint.load(path, rules.game)))
    }
    notes = {
        name: printable(f"{name} was trained for {' or '.join(map(unusual_options, known))}")
        for name, known in trained.items()
    }
    if given(arguments, "rules."):
        for name in (name for name, known in trained.items() if rules not in known):
            warnings.warn(f"{notes[name]}, and plays {unusual_options(rules)}", stacklevel=1)
        return rules
    candidates = [rules, *(each for known in trained.values() for each in known)]
    for candidate in candidates:
        if all(candidate in known for known in trained.values()):
            if candidate != rules:
                said = unusual_options(candidate)
                warnings.warn(f"playing by the checkpoints' own rules: {said}", stacklevel=1)
            return candidate
    raise ValueError(
        f"the checkpoints disagree on the rules: {'; '.join(notes.values())}. Choose with "
        f"--rules.* flags; --rules.players {rules.players} gives the usual rules"
    )
