"""Self-play training and the learned exploiter."""

from .exploit_results import Exploit
from .exploiter import exploit
from .run import Run, train
from .settings import Settings

__all__ = ["Exploit", "Run", "Settings", "exploit", "train"]
