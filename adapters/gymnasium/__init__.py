"""One seat against agents, as a Gymnasium environment."""

from .symmetric import SymmetricPolicy

__all__ = ["SymmetricPolicy"]
