"""Matches, tournaments, ratings and exact best responses."""

from .exact import BestResponse, exact_best_response
from .matches import play_match
from .results import Tournament, load_tournament
from .totals import Match
from .tournament import TournamentError, play_tournament

__all__ = [
    "BestResponse",
    "Match",
    "Tournament",
    "TournamentError",
    "exact_best_response",
    "load_tournament",
    "play_match",
    "play_tournament",
]
