"""One game of a match, as a replay."""

import numpy as np

from ..agents.loop import GameLoop
from ..agents.recorder import Recorder
from ..agents.registry import AgentSpec, make
from ..agents.schedule import Schedule
from ..common.options import whole_number
from ..envs.core.game import GameRules
from ..envs.core.replay import Replay
from ..evaluation.matches import MAX_SERIES
from .live import Opponents, make_opponents

_LAST_GAME = 2**62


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
    be a list, of the agents to its left in order. Agents that remember first play their `series`
    up to it.
    """
    seed = whole_number("seed", seed, low=0)
    seated = [make(agent, rules, seed), *make_opponents(opponent, rules, seed)]
    agents = list(dict.fromkeys(seated))
    last, seat = divmod(whole_number("game", game, 0, _LAST_GAME), rules.players)
    earlier = last % whole_number("series", series, 1, MAX_SERIES)
    deals = np.arange(last - earlier if any(each.remembers for each in agents) else last, last + 1)
    lineups = np.tile([agents.index(each) for each in seated], (len(deals), 1))
    schedule = Schedule(agents, rules, seed, deals, lineups, len(deals), rotations=[seat])
    GameLoop(schedule, [recorder := Recorder()]).play()
    return recorder.replays[len(deals) - 1]
