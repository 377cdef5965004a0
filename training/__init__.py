"""Self-play training and the learned exploiter."""

from .exploiter import Exploit, exploit
from .run import Run, train
from .settings import Settings

__all__ = ["Exploit", "Run", "Settings", "exploit", "train"]
