"""What one seat knows in Agurk, as numbers from 0 to 1."""

import numpy as np

from ...common.arrays import Record
from ...common.bits import clear, count
from ...common.compiler import inlined
from ..core.cards import CARDS, RANKS
from ..core.fields import Field
from ..core.state import is_over, offset_of, seat_at
from ..core.writing import level, level_at, levels, paint_ranks
from .rules import HIGHEST_VALUE, LOWEST_VALUE, MAX_CARDS, MAX_LIMIT, SEATS, is_playing

FIELDS = (
    Field("hand", (RANKS,), "cards that you hold of each rank / 4"),
    Field("to_match", (RANKS,), "1 for the rank to match; all 0 before the lead"),
    Field("played", (SEATS, RANKS), "cards of each rank that each seat played this round / 4"),
    Field("seats", (SEATS,), "1 for each seat at the table"),
    Field("playing", (SEATS,), "1 for each seat that is not eliminated"),
    Field("to_act", (SEATS,), "1 for the seat to act"),
    Field("dealer", (SEATS,), "1 for this round's dealer"),
    Field("leader", (SEATS,), "1 for this trick's leader"),
    Field("hand_sizes", (SEATS,), "cards in each hand / 8"),
    Field("trick", (SEATS,), "the value of each seat's card in this trick / 14, or 0"),
    Field("floor", (SEATS,), "the lowest value that each seat can still hold / 14"),
    Field("ceiling", (SEATS,), "the highest value that each seat can still hold / 14"),
    Field("shown", (SEATS,), "the value of each seat's last card in the round before / 14, or 0"),
    Field("scores", (SEATS,), "penalty points / (`limit` + 13)"),
    Field("round", (), "n / (n + 10) after n rounds"),
    Field("rounds_left", (), "1 / the rounds left, this one included; 0 without `rounds`"),
    Field("cards", (), "the option / 8", is_option=True),
    Field("limit", (), "the option / 1,000", is_option=True),
    Field("beat_highest", (), '1 if `beat="highest"`'),
    Field("may_duck", (), "the option"),
    Field("ties_all", (), '1 if `ties="all"`'),
    Field("elimination", (), "the option"),
    Field("reward_points", (), '1 if `reward="points"`'),
)

_VALUES = (np.arange(RANKS) + LOWEST_VALUE) / HIGHEST_VALUE
_RANKS = levels(_VALUES)
# Indexed by card + 1, so that NO_CARD gives 0.
_CARDS = levels([0, *np.resize(_VALUES, CARDS)])
_HAND_SIZES = levels((np.arange(CARDS + 1) / MAX_CARDS).clip(0, 1))


@inlined
def observe(state: Record, observer: int, out: Record) -> None:
    clear(out, "to_match")
    paint_ranks(out.hand, state.hands[observer])
    out.to_match[np.uint8(state.to_match)] = level(out, state.seat != state.leader)
    out.to_act[offset_of(state, observer, state.seat)] = level(out, not is_over(state))
    out.dealer[offset_of(state, observer, state.dealer)] = level(out, True)
    out.leader[offset_of(state, observer, state.leader)] = level(out, True)
    most_points = np.float32(state.limit + HIGHEST_VALUE - 1)
    for offset in range(state.players):
        seat = seat_at(state, observer, offset)
        paint_ranks(out.played[offset], state.played[seat])
        out.seats[offset] = level(out, True)
        out.playing[offset] = level(out, is_playing(state, seat))
        out.hand_sizes[offset] = level_at(out, _HAND_SIZES, count(state.hands[seat]))
        out.trick[offset] = level_at(out, _CARDS, state.trick[seat] + 1)
        out.floor[offset] = level_at(out, _RANKS, state.floor[seat])
        out.ceiling[offset] = level_at(out, _RANKS, state.ceiling[seat])
        out.shown[offset] = level_at(out, _CARDS, state.shown[seat] + 1)
        out.scores[offset] = level(out, np.float32(state.scores[seat]) / most_points)
    out.round = level(out, np.float32(state.round) / np.float32(state.round + 10))
    if state.rounds > state.round:
        out.rounds_left = level(out, 1 / (state.rounds - state.round))
    out.cards = level_at(out, _HAND_SIZES, state.cards)
    out.limit = level(out, state.limit * (1 / MAX_LIMIT))
    out.beat_highest = level(out, state.beat_highest)
    out.may_duck = level(out, state.may_duck)
    out.ties_all = level(out, state.ties_all)
    out.elimination = level(out, state.elimination)
    out.reward_points = level(out, state.reward_points)
