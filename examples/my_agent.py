"""A Jug agent of your own: jugurk tournament jug examples.my_agent:Honest random"""

import numpy as np

from jugurk.envs import jug

SAY, DRAW, ACCEPT, CALL_JUG, CALL_EXTRA = 52, 65, 66, 67, 68


class Honest:
    """Lays one card, truthfully if it can. Calls a tell, or a claim to a card in its own hand."""

    def __init__(self, rules, seed):
        pass

    def probabilities(self, observations, masks):
        field = {name: observations[:, place] for name, place in jug.layout.items()}
        in_suit = field["suit"].repeat(13, axis=1)
        held = (field["hand"] * in_suit).reshape(-1, 4, 13).sum(axis=1)
        picked = (field["picked"] * in_suit).reshape(-1, 4, 13).sum(axis=1)
        liking = np.zeros(masks.shape)
        liking[:, :SAY] = 1 + in_suit
        liking[:, SAY:DRAW] = 3 + picked
        liking[:, ACCEPT] = 1
        liking[:, CALL_JUG] = 2 * (field["claim"] * held).sum(axis=1)
        liking[:, CALL_EXTRA] = 3 * field["shows_tell"][:, 0]
        liking = np.where(masks, liking, -1)
        best = liking == liking.max(axis=1, keepdims=True)
        return best / best.sum(axis=1, keepdims=True)
