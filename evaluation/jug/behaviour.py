"""What is counted of how an agent plays Jug."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.core.state import is_over
from ...envs.jug.rules import ACCEPT, CALL_JUG, lay_has_extras, lay_is_false
from ..behaviour import Behaviour, Rate


@kernel
def _tally(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    if action < ACCEPT:
        return
    layer, answerer = counts[owners[state.layer]], counts[owners[seat]]
    is_several = lay_has_extras(state)
    is_lie = lay_is_false(state) and (state.hide or not is_several)
    layer.lays += 1
    layer.honest += not (is_lie or is_several)
    layer.bluffs += is_lie or is_several
    layer.lies += is_lie
    layer.several += is_several
    layer.caught += state.call_was_right
    answerer.answers += 1
    answerer.calls += action != ACCEPT
    answerer.jug_calls += action == CALL_JUG
    answerer.right_calls += state.call_was_right
    if is_over(state):
        for owner in owners:
            counts[owner].games += 1
            counts[owner].truncated += state.truncated


BEHAVIOUR = Behaviour(
    _tally,
    {
        "honest": Rate("honest", "lays", "lays of just the card announced"),
        "lies": Rate("lies", "lays", "lays against which JUG would be right"),
        "several": Rate("several", "lays", "lays with extra cards, laid or hidden"),
        "caught": Rate("caught", "bluffs", "dishonest lays that met the right call"),
        "calls": Rate("calls", "answers", "answers that were calls"),
        "jug_calls": Rate("jug_calls", "calls", "calls that were JUG"),
        "right_calls": Rate("right_calls", "calls", "calls that were right"),
        "truncated": Rate("truncated", "games", "games that reached max_turns"),
    },
)
