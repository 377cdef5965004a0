"""Matches, tournaments, ratings, datasets and exact best responses."""

from .dataset import Dataset, write_dataset
from .exact import BestResponse, exact_best_response
from .matches import play_match
from .results import Tournament, load_tournament
from .totals import Match
from .tournament import TournamentError, play_tournament

__all__ = [
    "BestResponse",
    "Dataset",
    "Match",
    "Tournament",
    "TournamentError",
    "exact_best_response",
    "load_tournament",
    "play_match",
    "play_tournament",
    "write_dataset",
]
