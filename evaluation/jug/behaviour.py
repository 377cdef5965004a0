"""What is counted of how an agent plays Jug."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.core.state import is_over
from ..behaviour import Behaviour, Rate
from .description import ACCEPTED, HONEST, JUG, SEVERAL


@kernel
def _count_move(move: Record, layer: Record, answerer: Record) -> None:
    is_bluff = move.lay != HONEST
    layer.lays += 1
    layer.honest += not is_bluff
    layer.bluffs += is_bluff
    layer.lies += move.jug_is_right
    layer.several += move.lay == SEVERAL
    layer.free_lays += move.holds_suit
    layer.free_bluffs += is_bluff and move.holds_suit != 0
    layer.caught += move.right
    layer.unpunished += is_bluff and not move.right
    answerer.answers += 1
    answerer.calls += move.answer != ACCEPTED
    answerer.jug_calls += move.answer == JUG
    answerer.right_calls += move.right
    answerer.proven += move.card_seen
    answerer.missed += move.answer == ACCEPTED and move.card_seen != 0


@kernel
def _count_result(state: Record, owners: Array, counts: Array) -> None:
    if is_over(state):
        for owner in owners:
            counts[owner].games += 1
            counts[owner].truncated += state.truncated


BEHAVIOUR = Behaviour(
    {
        "honest": Rate("honest", "lays", "lays of just the card announced"),
        "lies": Rate("lies", "lays", "lays against which JUG would be right"),
        "several": Rate("several", "lays", "lays with extra cards, laid or hidden"),
        "needless_lies": Rate(
            "free_bluffs", "free_lays", "lays that were dishonest although it held the suit"
        ),
        "caught": Rate("caught", "bluffs", "dishonest lays that met the right call"),
        "unpunished": Rate("unpunished", "bluffs", "dishonest lays that did not"),
        "calls": Rate("calls", "answers", "answers that were calls"),
        "jug_calls": Rate("jug_calls", "calls", "calls that were JUG"),
        "right_calls": Rate("right_calls", "calls", "calls that were right"),
        "missed_lies": Rate(
            "missed", "proven", "claims accepted of a card that was its own or face up"
        ),
        "truncated": Rate("truncated", "games", "games that reached max_turns"),
    },
    _count_move,
    _count_result,
)
