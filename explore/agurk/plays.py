"""Agurk's plays: their circumstances in many games, and the trick that ends a round."""

import dataclasses

import numpy as np

from ...common.arrays import Array
from ...envs.agurk import View
from ...envs.agurk.rules import LOWEST_VALUE
from ...envs.core.cards import RANKS
from ..guide import Watched

CHOICES = ("lowest", "between", "highest")


def watch(states: Array, actions: Array) -> Watched:
    """A row for each play that had an alternative."""
    legal = states["legal"]
    lowest, highest = legal.argmax(axis=1), RANKS - 1 - legal[:, ::-1].argmax(axis=1)
    columns = {
        "trick": np.bitwise_count(states["played"][np.arange(len(states)), states["seat"]]) + 1,
        "leads": states["seat"] == states["leader"],
        "highest": highest + LOWEST_VALUE,
        "value": actions + LOWEST_VALUE,
        "choice": (actions > lowest).astype(int) + (actions == highest),
    }
    return Watched(lowest < highest, states["seat"], columns)


def before_last_cards(view: View) -> tuple[View, int] | None:
    """One move ends the last trick, the round and the next deal. This is the trick alone."""
    if view.event != "round" or view.forfeiter is not None:
        return None
    hands = tuple((card,) if card else () for card in view.shown)
    scores = tuple(score - new for score, new in zip(view.scores, view.penalties, strict=True))
    trick = dataclasses.replace(
        view,
        event="trick",
        hand=() if view.seat is None else hands[view.seat],
        hands=tuple(hand if view.seat in (seat, None) else None for seat, hand in enumerate(hands)),
        hand_sizes=tuple(map(len, hands)),
        playing=tuple(map(bool, hands)),
        scores=scores,
        round=view.round - (view.to_act is not None),
        to_act=view.last_trick_winner,
        winners=(),
        agurks=tuple(seat for seat in view.agurks if not view.penalties[seat]),
    )
    return trick, 2
