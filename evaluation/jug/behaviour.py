"""What is counted of how an agent plays Jug."""

from ...common.arrays import Array, Record
from ...common.compiler import kernel
from ...envs.core.cards import ALL_RANKS
from ...envs.core.sets import has, only
from ...envs.core.state import is_over
from ...envs.jug.report import ANSWER, LAY
from ...envs.jug.rules import claimed_card
from ..behaviour import Behaviour, Rate

_ACCEPTED, _JUG = 1, 2


@kernel
def _tally_event(state: Record, event: Record, owners: Array, counts: Array) -> None:
    if event.kind != LAY and event.kind != ANSWER:
        return
    layer, is_several = counts[owners[state.layer]], event.count > 1
    is_bluff = event.lie != 0 or is_several
    if event.kind == LAY:
        suit = ALL_RANKS << claimed_card(state) - state.claim
        had_choice = (state.hands[state.layer] | state.lay) & suit != 0
        layer.free_lays += had_choice
        layer.free_bluffs += had_choice and is_bluff
        counts[owners[state.seat]].proven += _can_disprove(state, state.seat)
        return
    layer.lays += 1
    layer.honest += not is_bluff
    layer.bluffs += is_bluff
    layer.lies += event.lie
    layer.several += is_several
    layer.caught += event.right
    layer.unpunished += is_bluff and not event.right
    answerer = counts[owners[event.seat]]
    answerer.answers += 1
    answerer.calls += event.answer != _ACCEPTED
    answerer.jug_calls += event.answer == _JUG
    answerer.right_calls += event.right
    answerer.missed += event.answer == _ACCEPTED and _can_disprove(state, event.seat)


@kernel
def _can_disprove(state: Record, seat: int) -> bool:
    own = state.hands[seat] | state.on_pile[seat] | state.hidden[seat]
    return has(own | only(state.face_up), claimed_card(state))


@kernel
def _tally_game(state: Record, seat: int, action: int, owners: Array, counts: Array) -> None:
    if is_over(state):
        for owner in owners:
            counts[owner].games += 1
            counts[owner].truncated += state.truncated


BEHAVIOUR = Behaviour(
    _tally_game,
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
    tally_event=_tally_event,
)
