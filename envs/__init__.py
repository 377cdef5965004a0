"""The games."""

from . import agurk, jug

__all__ = ["agurk", "jug"]
