"""The trick that ends a round of Agurk."""

import dataclasses

from ...envs.agurk import View
from ...envs.core.cards import RANKS, parse_card

# The play, and the taking of the trick.
_TRICK_EVENTS = 2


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
