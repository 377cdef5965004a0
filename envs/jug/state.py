"""Jug's state record. Stored runs hold these fields by name."""

import numpy as np

from ..core.state import state_type
from .rules import ACTIONS, ANSWERS, SEATS

STATE = state_type(
    ACTIONS,
    SEATS,
    [
        # The options.
        ("hide", np.bool_),
        ("wrong_caller_lays", np.bool_),
        ("max_cards", np.int8),
        ("cards", np.int8),
        ("max_draws", np.int8),
        ("max_turns", np.int32),
        ("tell", np.float64),
        ("in_deck", np.int64),
        # From here on, a new game starts from zeros.
        ("turn", np.int32),  # turns that have been answered
        ("face_up", np.int8),
        ("last_public_action", np.int8),  # the latest that was not a pick, or -1
        ("first_pick", np.int64),
        ("picked", np.int64),  # still part of the hand
        ("hands", np.int64, SEATS),
        ("on_pile", np.int64, SEATS),  # what each seat has put on the pile
        ("hidden", np.int64, SEATS),
        # The latest lay, kept after its answer.
        ("answering", np.bool_),
        ("layer", np.int8),
        ("claim", np.int8),  # the rank announced
        ("shows_tell", np.bool_),
        ("hand_before", np.int8),  # the layer's hand size, picks included
        ("lay", np.int64),
        ("lay_first", np.int64),
        # The latest answer.
        ("call_was_right", np.bool_),
        ("taken", np.int8),  # how many cards the loser of the call took
        ("turned_up", np.int64),
        ("taken_cards", np.int64),
        ("draws", np.int8, SEATS),  # in the seat's current or latest turn
        # What a careful player remembers.
        ("total_draws", np.int8, SEATS),
        ("last_answer", np.int8, SEATS),  # an action, or 0 before the first
        ("answer_counts", np.int32, (SEATS, ANSWERS)),
        ("claims", np.int16, SEATS),  # ranks of the accepted lays on this pile
        ("old_claims", np.int16, SEATS),  # and onto earlier piles
        ("exposed", np.int64, SEATS),  # cards that another seat saw this one take
        ("seen_with", np.int64, (SEATS, SEATS)),  # [observer, holder]: last seen going there
    ],
)
