"""Agurk's plays: their circumstances in many games, and the trick that ends a round."""

import dataclasses

import numpy as np

from ...common.arrays import Array
from ...envs.agurk import View
from ...envs.agurk.rules import LOWEST_VALUE
from ...envs.core.cards import RANKS, parse_card
from ..guide import DecisionRows

CHOICES = ("lowest", "between", "highest")
# The play, and the taking of the trick.
_TRICK_EVENTS = 2


def watch(states: Array, actions: Array) -> DecisionRows:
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
    return DecisionRows(lowest < highest, states["seat"], columns)


def before_last_cards(before: View, after: View) -> tuple[View, int] | None:
    """One move ends the last trick, the round and the next deal. This is the trick alone.

    It is made from the view before the move, so that it holds nothing of what follows the trick.
    """
    if after.event != "round" or after.forfeiter is not None:
        return None
    assert after.last_play
    assert after.last_trick_winner is not None
    mover, card = after.last_play
    hands = tuple(hand and tuple(held for held in hand if held != card) for hand in before.hands)
    played = list(before.played)
    played[mover] = tuple(sorted([*played[mover], card], key=_rank_then_suit))
    trick = dataclasses.replace(
        before,
        event="trick",
        hand=tuple(held for held in before.hand if held != card),
        hands=hands,
        hand_sizes=tuple(map(int, before.playing)),
        played=tuple(played),
        trick=(None,) * len(hands),
        to_match=None,
        leader=after.last_trick_winner,
        to_act=after.last_trick_winner,
        last_play=after.last_play,
        last_trick=after.last_trick,
        last_trick_winner=after.last_trick_winner,
    )
    return trick, _TRICK_EVENTS


def _rank_then_suit(card: str) -> tuple[int, int]:
    return divmod(parse_card(card), RANKS)[::-1]
