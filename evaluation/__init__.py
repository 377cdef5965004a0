"""Matches, tournaments, ratings, datasets and exact best responses."""

from .datasets.folder import Dataset, describe_dataset
from .datasets.replays import dataset_from_replays
from .datasets.writing import write_dataset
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
    "dataset_from_replays",
    "describe_dataset",
    "exact_best_response",
    "load_tournament",
    "play_lineup",
    "play_match",
    "play_tournament",
    "write_dataset",
]
