"""Training, algorithms, and the learned exploiter."""

from ..agents.neural.network import Network
from ..agents.neural.saving import save_checkpoint
from .algorithm import Algorithm, Setup
from .clone import Clone, clone
from .exploiters.attack import exploit
from .exploiters.results import Exploit
from .optimiser import move_toward
from .returns import lambda_returns
from .rollout.decisions import GAME_OVER, PENDING, Decisions
from .run import Report, Run, train
from .settings import Settings

__all__ = [
    "GAME_OVER",
    "PENDING",
    "Algorithm",
    "Clone",
    "Decisions",
    "Exploit",
    "Network",
    "Report",
    "Run",
    "Settings",
    "Setup",
    "clone",
    "exploit",
    "lambda_returns",
    "move_toward",
    "save_checkpoint",
    "train",
]
