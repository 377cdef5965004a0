"""Agents: built-in strategies, trained networks and your own, behind one contract."""

from .contract import Agent, AgentError, Policy
from .registry import make, names

__all__ = ["Agent", "AgentError", "Policy", "make", "names"]
