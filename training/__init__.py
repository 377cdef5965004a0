"""Self-play training and the learned exploiter."""

from .exploiters.attack import exploit
from .exploiters.results import Exploit
from .run import Report, Run, train
from .settings import Settings

__all__ = ["Exploit", "Report", "Run", "Settings", "exploit", "train"]
