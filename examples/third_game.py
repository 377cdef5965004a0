"""A third game on the same engine, from its rules to a trained agent.

Dare: two seats get a card each. The first stays, and the higher card wins 1, or dares. The second
then folds and pays 1, or calls, and the higher card wins 2.
"""

import dataclasses
import tempfile
from typing import Any, ClassVar

import numpy as np

from jugurk.agents.ladder import LADDER
from jugurk.common.arrays import Array, Record
from jugurk.common.bits import lowest, spread
from jugurk.common.compiler import kernel
from jugurk.common.options import option
from jugurk.envs.core import state as table
from jugurk.envs.core.cards import RANKS
from jugurk.envs.core.fields import Field
from jugurk.envs.core.game import Game, GameRules
from jugurk.envs.entry import Entry
from jugurk.evaluation import play_match
from jugurk.evaluation.behaviour import BEHAVIOUR, Behaviour, Rate
from jugurk.training import train

NAMES = ("stay", "dare", "fold", "call")
STAY, DARE, FOLD, CALL = range(ACTIONS := len(NAMES))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(GameRules):
    game: ClassVar[str] = "dare"
    players: int = option(2, "seats at the table", 2, 2)

    def state_fields(self) -> dict[str, Any]:
        return {"players": self.players}


@kernel
def start(state: Record, dealer: int) -> None:
    table.open_game(state, dealer)
    table.shuffle(state, 0, 2)
    table.deal_hands(state, 1)
    state.seat = table.left_of(state, dealer)
    spread(state.legal, ACTIONS, (1 << STAY | 1 << DARE,), (1,))


@kernel
def apply(state: Record, action: int) -> None:
    if action == DARE:
        state.seat = state.dealer
        spread(state.legal, ACTIONS, (1 << FOLD | 1 << CALL,), (1,))
        return
    first, second = lowest(state.hands[0]) % RANKS, lowest(state.hands[1]) % RANKS
    higher = (first >= second) | (second >= first) << 1
    table.end_game(state, 1 << table.left_of(state, state.seat) if action == FOLD else higher)
    table.reward_winners(state, 2.0 if action == CALL else 1.0)


@kernel
def forfeit(state: Record) -> None:
    table.forfeit_for(state, 2.0)


@kernel
def observe(state: Record, observer: int, out: Record) -> None:
    spread(out.rank, RANKS, (1 << lowest(state.hands[observer]) % RANKS,), (1.0,))
    out.dealer = observer == state.dealer


@kernel
def tally(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    counts[owners[seat]].openings += action <= DARE
    counts[owners[seat]].dares += action == DARE


GAME = Game(
    name="dare",
    version=0,
    rules_type=Rules,
    state_type=table.state_type(ACTIONS, 2, [("hands", np.int64, 2)]),
    fields=(Field("rank", (RANKS,), "1 for your card"), Field("dealer", (), "1 if you dealt")),
    action_names=lambda rules: NAMES,
    start=start,
    apply=apply,
    forfeit=forfeit,
    observe=observe,
    view=lambda state, seat, shows_all: int(state["seat"]),
    narrate=lambda view: [],
    describe=lambda view: f"player_{view} to act",
)
env, batch = Entry(Rules).env, Entry(Rules).batch
LADDER["dare"] = {"random": LADDER["jug"]["random"]}
BEHAVIOUR["dare"] = Behaviour(tally, {"dares": Rate("dares", "openings", "openings that dared")})

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run = train("dare", folder, steps=500_000, batch=4096, evaluations=1)
        match = play_match(run, "random", Rules())
    print(f"against random: {match.mean_return:+.2f}, {match.behaviour}")
