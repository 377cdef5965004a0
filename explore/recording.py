"""One game of a match, as a replay."""

import numpy as np

from ..agents.registry import AgentSpec, make
from ..common.options import whole_number
from ..envs.core.board import Board, Deal
from ..envs.core.chance import branch, uniform
from ..envs.core.game import GameRules
from ..envs.core.replay import Move, Replay
from ..envs.core.state import CALLER_STREAM, stream
from .seating import Opponents, make_opponents, play_agent


def record(
    agent: AgentSpec, opponent: Opponents, rules: GameRules, game: int = 0, seed: int = 0
) -> Replay:
    """Game number `game` of `play_match(agent, opponent, rules, seed=seed)`, played again.

    That is deal `game // players`, with `agent` in seat `game % players`. `opponent` may also
    be a list, of the agents to its left in order.
    """
    lineup = [make(agent, rules, seed), *make_opponents(opponent, rules, seed)]
    table, seat = divmod(whole_number("game", game, low=0), rules.players)
    seated = lineup[-seat:] + lineup[:-seat]
    deal = Deal(seed=seed, table=table)
    board = Board(rules, deal)
    key = np.uint64(branch(np.uint64(stream(board.state, CALLER_STREAM)), seat))
    moves: list[Move] = []
    while (to_act := board.to_act) is not None:
        moves.append(play_agent(seated[to_act], board, uniform(key, len(moves))))
    return Replay(rules, deal, tuple(each.name for each in seated), tuple(moves))
