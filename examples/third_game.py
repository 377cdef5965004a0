"""A game from outside the package, on public names, from its rules to a trained agent.

Dare: two seats get a card each. The first stays, and the higher card wins 1, or dares. The second
then folds and pays 1, or calls, and the higher card wins the stake.

    python third_game.py
    jugurk play third_game:dare --against random --rules.stake 3
"""

import dataclasses
import tempfile
from typing import Any, ClassVar

import numpy as np

from jugurk.envs import toolkit as kit
from jugurk.envs.toolkit import RANKS, Record, kernel

NAMES = ("stay", "dare", "fold", "call")
STAY, DARE, FOLD, CALL = range(ACTIONS := len(NAMES))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(kit.GameRules):
    game: ClassVar[str] = "dare"
    players: int = kit.option(2, "seats at the table", 2, 2)
    stake: int = kit.option(2, "what a called dare wins", 1, 100)

    def state_fields(self) -> dict[str, Any]:
        return {"players": self.players, "stake": self.stake}

    def largest_return(self) -> float:
        return self.stake


@kernel
def start(state: Record, dealer: int) -> None:
    kit.open_game(state, dealer)
    kit.shuffle(state, 0, 2)
    kit.deal_hands(state, 1)
    state.seat = kit.left_of(state, dealer)
    kit.flag(state.legal, 0, ACTIONS, 1 << STAY | 1 << DARE)


@kernel
def apply(state: Record, action: int) -> None:
    if action == DARE:
        state.seat = state.dealer
        kit.flag(state.legal, 0, ACTIONS, 1 << FOLD | 1 << CALL)
        return
    first, second = kit.lowest(state.hands[0]) % RANKS, kit.lowest(state.hands[1]) % RANKS
    higher = (first >= second) | (second >= first) << 1
    kit.end_game(state, 1 << kit.left_of(state, state.seat) if action == FOLD else higher)
    kit.reward_winners(state, state.stake if action == CALL else 1)


@kernel
def forfeit(state: Record) -> None:
    kit.forfeit_for(state, state.stake)


@kernel
def observe(state: Record, observer: int, out: Record) -> None:
    kit.flag(out.rank, 0, RANKS, 1 << kit.lowest(state.hands[observer]) % RANKS)
    out.dealer = observer == state.dealer


def view(state: Record, seat: int | None, shows_all: bool) -> str:
    hands = [kit.card_names(hand)[0] for hand in state["hands"]]
    return " v ".join(card if shows_all or each == seat else "?" for each, card in enumerate(hands))


dare = kit.register(
    kit.Game(
        name="dare",
        version=0,
        rules_type=Rules,
        state_type=kit.state_type(ACTIONS, 2, [("stake", np.int8), ("hands", np.int64, 2)]),
        fields=(kit.Field("rank", (RANKS,), "your card"), kit.Field("dealer", (), "you dealt")),
        action_names=lambda rules: NAMES,
        start=start,
        apply=apply,
        forfeit=forfeit,
        observe=observe,
        view=view,
    )
)
env, batch = dare.env, dare.batch

if __name__ == "__main__":
    from jugurk.evaluation import play_tournament
    from jugurk.training import train

    with tempfile.TemporaryDirectory() as folder:
        run = train("dare", folder, steps=200_000, batch=4096, evaluations=1)
        result = play_tournament([run, "random"], Rules(), workers=2).results[0]
    print(f"against random: {result['mean_return']:+.2f}, in {result['games']:,} games")
