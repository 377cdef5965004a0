"""Training, algorithms, and the learned exploiter."""

from .algorithm import Algorithm, Setup
from .exploiters.attack import exploit
from .exploiters.results import Exploit
from .optimiser import move_toward
from .rollout.decisions import GAME_OVER, PENDING, Decisions
from .run import Report, Run, train
from .settings import Settings

__all__ = [
    "GAME_OVER",
    "PENDING",
    "Algorithm",
    "Decisions",
    "Exploit",
    "Report",
    "Run",
    "Settings",
    "Setup",
    "exploit",
    "move_toward",
    "train",
]
