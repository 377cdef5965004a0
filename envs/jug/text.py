"""A view of Jug in words."""

from ..core.cards import card_in_words
from ..core.game import seat_name
from ..core.words import counted, forfeiture, seat_label, victory
from .views import Answer, Lay, View


def describe(view: View) -> str:
    """The table, then the latest move."""
    lines = [
        f"Jug, turn {view.turn} of {view.max_turns}. The suit is {view.suit} "
        f"({view.face_up} is face up). Stock {view.stock}, pile {view.pile}."
    ]
    for seat, hand in enumerate(view.hands):
        line = f"{seat_label(seat, view.to_act)}  {counted(view.hand_sizes[seat], 'card'):>8}"
        if hand:
            line += "  " + " ".join(f"[{card}]" if card in view.picked else card for card in hand)
        elif view.seen_with[seat]:
            line += "  last seen with " + " ".join(view.seen_with[seat])
        if view.claims[seat]:
            line += f"  (has said {' '.join(view.claims[seat])})"
        lines.append(line)
    for label, cards in (
        ("On the pile", view.pile_cards),
        ("Yours on the pile", view.laid),
        ("Hidden", view.hidden),
    ):
        if cards:
            lines.append(f"{label}: {' '.join(cards)}")
    return "\n".join(lines + narrate(view))


def narrate(view: View) -> list[str]:
    """The latest public move and what came of it. Known bluffs are marked in brackets."""
    if view.forfeiter is not None:
        return [forfeiture(view.forfeiter)]
    if view.just_drew and view.to_act is not None:
        return [f"{seat_name(view.to_act)} draws a card."]
    if view.answer:
        lines = [_answer_in_words(view.answer)]
        if view.winners:
            lines.append(victory(view.winners))
        elif view.truncated:
            lines.append(f"The game is a draw after {counted(view.max_turns, 'turn')}.")
        return lines
    return [_lay_in_words(view, view.lay)] if view.lay else []


def _lay_in_words(view: View, lay: Lay) -> str:
    text = f"{seat_name(lay.seat)} says {card_in_words(lay.claim)}"
    if view.hand_sizes[lay.seat] == 0:
        last = "its last card" if lay.hand_before == 1 else f"all its {lay.hand_before} cards"
        text += f", laying {last}"
    if lay.shows_tell:
        text += ", and an extra card shows"
    return f"{text}.{_truth(view, lay)}"


def _truth(view: View, lay: Lay) -> str:
    if lay.cards is None:
        return ""
    first, *extras = lay.cards
    if extras and view.variant == "several":
        return f" [SEVERAL: {' '.join(lay.cards)}]"
    mark = f" [LIE: {first}]" if lay.is_false else " [true]"
    return mark + (f" [HIDES: {' '.join(extras)}]" if extras else "")


def _answer_in_words(answer: Answer) -> str:
    if answer.taker is None:
        return f"{seat_name(answer.seat)} accepts."
    shown = f" Turned up: {' '.join(answer.turned_up)}." if answer.turned_up else ""
    return (
        f"{seat_name(answer.seat)} calls {answer.name}: {'right' if answer.right else 'wrong'}."
        f"{shown} {seat_name(answer.taker)} takes {counted(answer.taken, 'card')}."
    )
