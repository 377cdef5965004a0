"""Agents: built-in strategies, trained networks and your own, behind one contract."""

from .contract import Agent, AgentError, Forfeit, Player, Policy, ServiceError
from .registry import make, names

__all__ = ["Agent", "AgentError", "Forfeit", "Player", "Policy", "ServiceError", "make", "names"]
