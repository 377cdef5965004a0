"""Self-play training and the learned exploiter."""

from .exploit_results import Exploit
from .exploiter import exploit
from .run import Report, Run, train
from .settings import Settings

__all__ = ["Exploit", "Report", "Run", "Settings", "exploit", "train"]
