"""Agurk by each card's place in the hand, so that one lesson serves every rank.

Choice 0 is the lowest rank held; 1 is the highest, 2 the next below it, and so on.
Shipped weights depend on every line here: a change is a new encoding.
"""

import numpy as np

from ...common.arrays import Array, Record
from ...common.bits import above, count, lowest, write
from ...common.compiler import kernel
from ...envs.agurk.rules import HIGHEST_VALUE, LOWEST_VALUE, MAX_CARDS, MAX_LIMIT, SEATS
from ...envs.core.cards import RANKS
from ...envs.core.reading import whole
from ..neural.encoding import Symmetry

CHOICES = MAX_CARDS
_PER_CHOICE = 4
FEATURES = 104


@kernel
def encode(seen: Record, out: Array, choices: Array) -> int:
    """Returns the number of features written."""
    players = count(above(seen.seats, SEATS, 0.5))
    held = above(seen.hand, RANKS, 0.1)
    low = min(lowest(held), RANKS - 1)
    to_match = lowest(above(seen.to_match, RANKS, 0.5)) % 64

    # out[rank]: the share of the unseen cards that are at least this high.
    unseen = np.float32(0)
    for rank in range(RANKS - 1, -1, -1):
        unseen += np.float32(1) - seen.hand[rank]
        for offset in range(players):
            unseen -= seen.played[offset, rank]
        out[rank] = unseen
    for rank in range(RANKS):
        out[rank] /= max(unseen, np.float32(0.25))
    at = RANKS + CHOICES * _PER_CHOICE
    for place in range(RANKS, at):
        out[place] = 0
    choice = 0
    second = third = low
    for rank in range(RANKS - 1, low - 1, -1):
        if held >> rank & 1:
            choice = 0 if rank == low else min(choice + 1, CHOICES - 1)
            choices[rank] = choice
            card = (_height(rank), 4 * seen.hand[rank], rank >= to_match, out[rank])
            write(out, RANKS + choice * _PER_CHOICE, card)
            for _ in range(whole(seen.hand[rank], 4) - (rank == low)):
                second, third = rank, second

    size = whole(seen.hand_sizes[0], MAX_CARDS)
    at = write(out, at, (
        size >= 3, size >= 4, size >= 5, size >= 6, size >= 7,
        low >= 1, low >= 2, low >= 3, low >= 5, _height(second), _height(third),
        out[second], out[third], out[to_match], _height(to_match), to_match <= low,
        to_match <= second, _height(_lowest_played(seen, 0)), seen.ceiling[0] * 2 - 1,
    ))  # fmt: skip
    at = _table(seen, out, at, players)
    at = _scores(seen, out, at, players, low + LOWEST_VALUE, second + LOWEST_VALUE)
    return int(write(out, at, (
        seen.beat_highest, seen.may_duck, seen.ties_all, seen.elimination, seen.reward_points,
        seen.rounds_left,
    )))  # fmt: skip


@kernel
def _height(rank: int) -> float:
    return rank / 6 - 1


@kernel
def _lowest_played(seen: Record, offset: int) -> int:
    return int(min(lowest(above(seen.played[offset], RANKS, 0.1)), RANKS))


@kernel
def _table(seen: Record, out: Array, at: int, players: int) -> int:
    rivals = above(seen.playing, SEATS, 0.5) & ~1
    following = lowest(rivals) % 64
    waiting = rivals & ~above(seen.trick, SEATS, 0.01)
    top = floors = ceilings = shed = waiting_ceiling = 0.0
    for offset in range(1, players):
        if rivals >> offset & 1:
            top = max(top, seen.trick[offset])
            floors = max(floors, seen.floor[offset])
            ceilings = max(ceilings, seen.ceiling[offset])
            shed += _height(_lowest_played(seen, offset))
            waiting_ceiling = max(waiting_ceiling, seen.ceiling[offset] * (waiting >> offset & 1))
    top_rank = whole(top, HIGHEST_VALUE) - LOWEST_VALUE
    can_take = above(seen.hand, RANKS, 0.1) >> max(top_rank, 0)
    others = count(rivals)
    return int(write(out, at, (
        seen.leader[0], seen.dealer[0], waiting == 0, count(waiting) / 4, 2 * top,
        can_take != 0, count(can_take) / 2, 3 * floors, 3 * ceilings - 2, 2 * waiting_ceiling,
        shed / max(others, 1), 3 * seen.floor[following], 3 * seen.ceiling[following] - 2,
        _height(_lowest_played(seen, following)),
        count(above(seen.played[following], RANKS, 0.1) >> 9) / 2,
        others >= 2, others >= 3, others >= 4, others / 4,
    )))  # fmt: skip


@kernel
def _scores(seen: Record, out: Array, at: int, players: int, low: int, second: int) -> int:
    limit = whole(seen.limit, MAX_LIMIT)
    scale = limit + HIGHEST_VALUE - 1
    own = whole(seen.scores[0], scale)
    best, worst, level = scale, 0, 0
    for offset in range(1, players):
        if seen.playing[offset]:
            score = whole(seen.scores[offset], scale)
            best, worst = min(best, score), max(worst, score)
            level += score <= own
    following = whole(seen.scores[lowest(above(seen.playing, SEATS, 0.5) & ~1) % 64], scale)
    room, their_room = limit - own, limit - worst
    return int(write(out, at, (
        min(room, 28) / 10 - 1, min(their_room, 28) / 10 - 1, min(limit - following, 28) / 10 - 1,
        min(max(best - own, -21), 21) / 10, own < best, own <= best, level / 4,
        min(max(room - low, 0), 4) / 4, min(max(room - second, 0), 4) / 4, own + low <= best,
        min(their_room, 8) / 8, own == 0, best == 0, worst == 0, min(room, 8) / 8,
    )))  # fmt: skip


SYMMETRY = Symmetry(FEATURES, CHOICES, encode)
