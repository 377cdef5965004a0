"""Research environments for Jug and Agurk. Importing this registers their ids."""

import sys

from . import envs as envs
from .moved import MovedModules

__version__ = "0.2.0"

sys.meta_path.append(MovedModules())
