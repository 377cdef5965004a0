"""Matches, tournaments, ratings and exact best responses."""

from .matches import play_match
from .totals import Match

__all__ = ["Match", "play_match"]
