"""What becomes of one seat's replies: a move, one retry, and then a forfeit or a random move."""

import numpy as np

from ...agents.contract import Forfeit
from ...common.options import one_of
from .prompt import retry
from .replies import read_move
from .situation import Actions, BadMove, Situation

_COUNTS = ("questions", "unreadable", "ambiguous", "illegal", "retries", "random_moves")


class Referee:
    def __init__(self, illegal: str, generator: np.random.Generator) -> None:
        self.illegal = one_of("illegal", illegal, ("forfeit", "random"))
        self.generator = generator
        self.counts = dict.fromkeys(_COUNTS, 0)
        self.complaint = ""
        """What to tell the seat, while it has its second try."""

    def judge(self, reply: str, situation: Situation) -> Actions:
        """The actions to play, or none if the seat is to try again. It may raise `Forfeit`."""
        is_retry, self.complaint = bool(self.complaint), ""
        self.counts["retries" if is_retry else "questions"] += 1
        try:
            return read_move(reply, situation)
        except BadMove as fault:
            self.counts[fault.kind] += 1
            if not is_retry:
                self.complaint = retry(situation, fault)
                return ()
            if self.illegal == "forfeit":
                raise Forfeit(f"its second reply cannot be played either: {fault}") from None
        self.counts["random_moves"] += 1
        return read_move(self.generator.choice(situation.moves()), situation)
