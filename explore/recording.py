"""One game of a match, as a replay."""

import numpy as np

from ..agents.registry import AgentSpec, make
from ..common.options import whole_number
from ..envs.core.board import Deal
from ..envs.core.chance import uniform
from ..envs.core.game import GameRules
from ..envs.core.replay import Replay
from ..evaluation.games import sampling_key
from .live import LiveGame, Opponents, make_opponents


def record(
    agent: AgentSpec,
    opponent: Opponents,
    rules: GameRules,
    game: int = 0,
    seed: int = 0,
    *,
    series: int = 1,
) -> Replay:
    """Game number `game` of `play_match(agent, opponent, rules, seed=seed)`, played again.

    That is deal `game // players`, with `agent` in seat `game % players`. `opponent` may also
    be a list, of the agents to its left in order. Players first play their `series` up to it.
    """
    lineup = [make(agent, rules, seed), *make_opponents(opponent, rules, seed)]
    last, seat = divmod(whole_number("game", game, low=0), rules.players)
    live = LiveGame(rules, lineup[-seat:] + lineup[:-seat], seed, seat)
    for table in range(last - last % whole_number("series", series, low=1), last + 1):
        live.start(Deal(seed=seed, table=table))
        key = np.uint64(sampling_key(live.board.state, seat))
        while live.board.to_act is not None:
            live.play_agent(uniform(key, len(live.moves)))
    return live.replay()
