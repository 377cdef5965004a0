"""Agurk's state record. Stored runs hold these fields by name."""

import numpy as np

from ..core.state import state_type
from .rules import ACTIONS, SEATS

STATE = state_type(
    ACTIONS,
    SEATS,
    [
        ("cards", np.int8),
        ("beat_highest", np.bool_),
        ("may_duck", np.bool_),
        ("ties_all", np.bool_),
        ("elimination", np.bool_),
        ("reward_points", np.bool_),
        ("limit", np.int16),
        ("rounds", np.int16),  # 0 for no limit
        ("round", np.int16),  # rounds that have ended
        ("playing", np.int16),  # one bit for each seat that is still in
        ("scores", np.int16, SEATS),
        ("hands", np.int64, SEATS),
        ("played", np.int64, SEATS),  # in this round
        # The trick in play.
        ("leader", np.int8),
        ("to_match", np.int8),  # a rank; 0 for the leader, who may play any
        ("top_seat", np.int8),
        ("trick", np.int8, SEATS),  # a card, or NO_CARD
        # The ranks that each seat can still hold, for all that its low cards have shown.
        ("floor", np.int8, SEATS),
        ("ceiling", np.int8, SEATS),
        # The latest move, trick and round.
        ("event", np.int8),
        ("last_seat", np.int8),
        ("last_card", np.int8),
        ("last_top_seat", np.int8),
        ("last_trick", np.int8, SEATS),
        ("shown", np.int8, SEATS),
        ("penalties", np.int8, SEATS),
    ],
)
