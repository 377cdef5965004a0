"""The league: a slow agent against fast exploiters with memory, which are replaced in turn.

It is a timetable for the trainer: who sits with whom, who learns, and who begins anew.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from typing import Any, NamedTuple

from ..common.options import Options, option
from .config.lineups import REST, Lineup
from .config.settings import RUN_WIDE, Settings

AGENT = "agent"
"""The name of a run's learner, unless `learners` gives others."""
# An exploiter begins as a copy of the agent, and the agent goes on from its warm-up.
_SHARED = {"start_from", "algorithm", "network", "loss", "shaping", "encoding", "all_moves"}
_SHARED |= {"hidden", "critic_hidden", "critic_sees_cards", "optimiser", "precision", *RUN_WIDE}
# A short run is mostly warm-up, since a slow agent would learn nothing in it.
_LONGEST_WARM_UP = 0.75
# Lays out the timetable of a run whose length is in minutes: about the pace of two cores.
_STEPS_A_MINUTE = 18_000_000


class Role(NamedTuple):
    """What a learner does for one batch."""

    settings: Settings
    progress: float
    """How far its schedules have come."""
    learns: bool = True
    life: int = 0
    """When this changes, it begins anew from the first learner's played network."""


class Stage(NamedTuple):
    weights: Sequence[float]
    """Of the line-ups."""
    roles: Sequence[Role]


@dataclasses.dataclass(frozen=True, kw_only=True)
class League(Options):
    """The table `[league]`, whose defaults are in configs/league.toml."""

    warm_up: int = option(MISSING, "steps of self-play before the first exploiter", 0, 10**15)
    round_steps: int = option(MISSING, "about how many steps a round has", 1, 10**15)
    renewal: int = option(
        MISSING, "rounds between one exploiter's replacement and the next", 1, 1000
    )
    exploiters: int = option(MISSING, "how many are at the tables at once", 1, 16)
    head_start: float = option(MISSING, "the share of a round that one exploiter has alone", 0, 1)
    self_play: float = option(MISSING, "with three or more seats, its share of the tables", 0, 0.9)
    agent: Mapping[str, Any]
    """The agent's settings after the warm-up, over the run's."""
    exploiter: Mapping[str, Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.agent.keys() & {*_SHARED, "history"} | self.exploiter.keys() & _SHARED:
            raise ValueError(f"{name} is a setting of the whole league; give it outside [league]")
        for side in ("agent", "exploiter"):
            checked = vars(Settings.from_mapping(getattr(self, side)))
            object.__setattr__(self, side, {name: checked[name] for name in getattr(self, side)})

    @property
    def names(self) -> list[str]:
        return [f"exploiter-{number}" for number in range(1, self.exploiters + 1)]

    def lineups(self) -> list[Lineup]:
        """One for each exploiter. The agent's seats are a team, so a table has two sides."""
        return [Lineup.read({"seats": [name, AGENT, REST], "teams": [[1]]}) for name in self.names]

    def stage(
        self, progress: float, players: int, settings: Settings, slow: Settings, fast: Settings
    ) -> Stage:
        """At this share of the run. The weights are of `lineups`, the opponents and self-play."""
        guests = settings.opponent_weights or [1.0] * len(settings.opponents)
        steps = settings.steps or _STEPS_A_MINUTE * (settings.minutes or 0)
        warm_up = min(self.warm_up / steps, _LONGEST_WARM_UP)
        rounds = max(round(steps * (1 - warm_up) / self.round_steps), 1)
        if progress < warm_up:
            idle = [Role(fast, 0.0, learns=False)] * self.exploiters
            roles = [Role(settings, progress / warm_up), *idle]
            return Stage([0] * (self.exploiters + len(guests)) + [1], roles)

        share = (progress - warm_up) / (1 - warm_up)
        now = min(int(share * rounds), rounds - 1)
        is_head_start = share * rounds - now < self.head_start
        # Even without a warm-up the agent takes the first step, so that it has curves to show.
        roles = [Role(slow, share, learns=not is_head_start or progress == 0, life=1)]
        # An exploiter with a part of the tables takes that part of its gradient steps.
        company = 1 if is_head_start else min(now + 1, self.exploiters)
        fast = dataclasses.replace(fast, minibatches=-(-fast.minibatches // company))
        for place in range(self.exploiters):
            turn = now - (now - place) % self.exploiters
            plays = turn == now if is_head_start else turn >= 0
            age = (share * rounds - turn) / self.exploiters
            roles.append(Role(fast, age, learns=plays, life=self._life(turn)))
        hosted = settings.opponent_share if guests and not is_head_start else 0
        # In a team the agent does not care which of its seats wins, so it needs games for itself.
        alone = (1 - hosted) * self.self_play if players > 2 and not is_head_start else 0
        weights = [(1 - hosted - alone) * role.learns / company for role in roles[1:]]
        return Stage([*weights, *(hosted * each / sum(guests) for each in guests), alone], roles)

    def _life(self, turn: int) -> int:
        """The round, from 1, in which the exploiter of this turn began; 0 if it has yet to."""
        while turn >= self.exploiters and turn % self.renewal:
            turn -= self.exploiters
        return max(turn + 1, 0)
