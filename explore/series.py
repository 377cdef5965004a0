"""A person's games against agents, for the terminal and the notebook alike."""

import collections
import copy
from collections.abc import Sequence

import numpy as np

from .. import agents
from ..agents.registry import AgentSpec
from ..common.options import whole_number
from ..envs.core.board import Board, Deal, seed_or_fresh
from ..envs.core.game import GameRules, game_of
from ..envs.core.replay import Move, Replay
from .guide import GUIDES
from .narration import YOU, Moment, moments, seat_names
from .position import Opinion, opinion_of
from .seating import Opponents, make_opponents, play_agent


class Series:
    """A person's run of games. The deal passes to the left after each.

    `new_game` and `play` return what the person saw after each public move, and stop when it
    is the person's turn again or the game is over.
    """

    def __init__(
        self,
        rules: GameRules,
        against: Opponents,
        seat: int = 0,
        seed: int | None = None,
        coach: AgentSpec | None = None,
    ) -> None:
        self.game = game_of(rules)
        self.guide = GUIDES[self.game.name]
        self.rules = rules
        self.seat = whole_number("seat", seat, 0, rules.players - 1)
        self.seed = seed_or_fresh(seed)
        opponents = make_opponents(against, rules, self.seed)
        others = (other for other in range(rules.players) if other != seat)
        self._agents = dict(zip(others, opponents, strict=True))
        self.coach = opponents[0] if coach is None else agents.make(coach, rules, self.seed)
        self._players = [agent.name for agent in opponents]
        self._players.insert(seat, YOU)
        self.names = seat_names(self._players)
        self.results: collections.Counter[str] = collections.Counter()
        self._games = 0

    def new_game(self) -> list[Moment]:
        """A game that the person leaves unfinished is lost."""
        if self._games and self.board.to_act == self.seat:
            self.results["lost"] += 1
        dealer = (self._games - 1) % self.rules.players
        self._deal = Deal(seed=self.seed, number=self._games, dealer=dealer)
        self._generator = np.random.default_rng([self.seed, self._games])
        self._games += 1
        self.board = Board(self.rules, self._deal)
        self._moves: list[Move] = []
        return [*moments(self.board, self.seat), *self.play([])]

    def play(self, moves: Sequence[str]) -> list[Moment]:
        """Play the person's moves, then the agents'. After an error, nothing has been played."""
        board, played, views = self.board.after(), [], []
        waiting = collections.deque(moves)
        while waiting or board.to_act not in (self.seat, None):
            if not waiting:
                agent = self._agents[int(board.state["seat"])]
                played.append(play_agent(agent, board, self._generator.random()))
            elif board.to_act in (self.seat, None):
                played.append(Move(waiting.popleft()))
                board.play(played[-1].name)
            else:
                raise ValueError(f"{waiting[0]!r} is illegal: it is another seat's turn")
            if not self.guide.is_private(played[-1].name):
                views += moments(board, self.seat)
        self.board = board
        self._moves += played
        if views and board.to_act is None:
            winners = board.winners
            self.results["won" if self.seat in winners else "lost" if winners else "drawn"] += 1
        return views

    def take_over(self, other: "Series") -> None:
        """Go on with the game and the score of another series, against this one's agents."""
        for name in ("seed", "results", "board", "_games", "_deal", "_generator", "_moves"):
            setattr(self, name, copy.copy(getattr(other, name)))

    def hint(self, picks: Sequence[str] = ()) -> Opinion:
        """What the coach would do in the person's seat, once it had made these picks."""
        if not all(map(self.guide.is_private, picks)):
            raise ValueError("a hint can look ahead past picks only")
        return opinion_of(self.coach, self.board.after(picks))

    def replay(self) -> Replay:
        return Replay(self.rules, self._deal, tuple(self._players), tuple(self._moves))
