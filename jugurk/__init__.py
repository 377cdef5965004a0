"""Research environments for Jug and Agurk. Importing this registers their ids."""

from . import envs as envs

__version__ = "0.3.0"
