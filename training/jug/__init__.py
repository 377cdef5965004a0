"""How the shipped agent for two-player Jug is made: the config `jug-2-tabular` runs this."""

from .algorithm import TabularLeague

__all__ = ["TabularLeague"]
