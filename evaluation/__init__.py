"""Matches, tournaments, ratings, datasets and exact best responses."""

from .datasets.writing import Dataset, write_dataset
from .exact import BestResponse, exact_best_response
from .matches import LineupResult, play_lineup, play_match
from .totals import Match
from .tournament.play import TournamentError, play_tournament
from .tournament.results import Tournament, load_tournament

__all__ = [
    "BestResponse",
    "Dataset",
    "LineupResult",
    "Match",
    "Tournament",
    "TournamentError",
    "exact_best_response",
    "load_tournament",
    "play_lineup",
    "play_match",
    "play_tournament",
    "write_dataset",
]
