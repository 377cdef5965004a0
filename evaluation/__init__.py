"""Matches, tournaments, ratings and exact best responses."""

from .exact import BestResponse, exact_best_response
from .matches import play_match
from .totals import Match

__all__ = ["BestResponse", "Match", "exact_best_response", "play_match"]
