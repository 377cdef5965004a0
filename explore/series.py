"""A person's games against agents, for the terminal and the notebook alike."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from .. import agents
from ..agents.registry import AgentSpec
from ..common.options import whole_number
from ..envs.core.board import Deal, seed_or_fresh
from ..envs.core.game import GameRules, game_of
from ..envs.core.replay import FORFEIT, Move, Replay
from .live import LiveGame, Opponents, make_opponents
from .narration import Moment, Narrator, seat_names
from .position import Opinion, opinion_of
from .presentation import PRESENTATIONS

_SPARE_COACH = "heuristic"


class Series:
    """A person's run of games. The deal passes to the left after each.

    `new_game` and `play` yield what the person sees after each public move, and stop when it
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
        self.presentation = PRESENTATIONS[self.game.name]
        self.rules = rules
        self.seat = seat = whole_number("seat", seat, 0, rules.players - 1)
        self.seed = seed_or_fresh(seed)
        others = make_opponents(against, rules, self.seed)
        if coach is None:
            spare = _SPARE_COACH if _SPARE_COACH in agents.names(rules) else "random"
            self.coach = agents.make(spare, rules) if others[0].is_player else others[0]
        else:
            self.coach = agents.make(coach, rules, self.seed)
            self.coach.require_policy("a coach")
        self._live = LiveGame(rules, [*others[:seat], None, *others[seat:]], self.seed, seat)
        self.board, self.replay = self._live.board, self._live.replay
        self.players = self._live.names
        self.names = seat_names(self.players)
        self.results: collections.Counter[str] = collections.Counter()
        self._games = 0

    def new_game(self) -> Iterator[Moment]:
        """A game that the person leaves unfinished is lost."""
        self.give_up()
        dealer = (self._games - 1) % self.rules.players
        self._start(Deal(seed=self.seed, number=self._games, dealer=dealer))
        yield self.now()
        yield from self.play([])

    def give_up(self) -> None:
        """Forfeit the game on the table, if it is the person's turn."""
        if self._games and self.board.to_act == self.seat:
            self.results["lost"] += 1
            self._live.forfeit()

    def resume(self, replay: Replay) -> list[Moment]:
        """Go on with a game that a series began, against this one's agents.

        Gives what the person has seen of it. The score is left as it is, and if an agent is to
        move, `play([])` lets it.
        """
        if replay.rules != self.rules:
            raise ValueError(f"the replay has other rules than this table: {replay.rules}")
        self.seed = replay.deal.seed
        self._start(replay.deal)
        self._live.transcript += map(dict, replay.transcript)
        seen = [self.now()]
        for move in replay.moves:
            if self.board.to_act != self.seat:
                # Each agent's move took one number, and the game goes on as if never stopped.
                self._generator.random()
            if move.name == FORFEIT and FORFEIT not in self.board.names:
                self._live.forfeit()
            else:
                self._live.play(move)
            if not self.presentation.is_private(move.name):
                seen += self._narrator.moments()
        return seen

    def now(self) -> Moment:
        return self._narrator.now()

    def play(self, moves: Sequence[str]) -> Iterator[Moment]:
        """The person's moves, all or none, then the agents'. A failed agent is asked again."""
        trial = self.board.after()
        for move in moves:
            if trial.to_act not in (self.seat, None):
                raise ValueError(f"{move!r} is illegal: it is another seat's turn")
            trial.play(move)
        waiting = collections.deque(moves)
        while waiting or self.board.to_act not in (self.seat, None):
            if waiting:
                self._live.play(Move(waiting.popleft()))
            else:
                self._live.play_agent(self._generator.random())
            if self.board.to_act is None:
                won = self.board.winners
                self.results["won" if self.seat in won else "lost" if won else "drawn"] += 1
            if not self.presentation.is_private(self._live.moves[-1].name):
                yield from self._narrator.moments()

    def hint(self, picks: Sequence[str] = ()) -> Opinion:
        """What the coach would do in the person's seat, once it had made these picks."""
        if self.board.to_act != self.seat or not all(map(self.presentation.is_private, picks)):
            raise ValueError("a hint is for your own turn, and can look ahead past picks only")
        return opinion_of(self.coach, self.board.after(picks))

    def _start(self, deal: Deal) -> None:
        self._live.start(deal)
        self._generator = np.random.default_rng([deal.seed, deal.number])
        self._games = deal.number + 1
        self._narrator = Narrator(self.board, self.seat)
