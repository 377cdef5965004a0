"""A view of Agurk as a picture: the viewer below, and the other seats clockwise round the trick."""

from ...common.arrays import Array
from ..render.canvas import BOTTOM, CORAL, GOLD, PALE, TOP, WIDTH, Box, Canvas, card_box
from .text import narrate
from .views import View

_X, _Y = WIDTH // 2, (TOP + BOTTOM) // 2
_SEAT_WIDTH, _SEAT_HEIGHT = 264, 144
_HAND_CARD, _TRICK_CARD = 62, 76
# Where a seat and its card in the trick lie from the table's centre, clockwise from below.
_PLACES = (
    ((0, 230), (0, 90)),
    ((-370, 190), (-150, 90)),
    ((-480, 0), (-270, 0)),
    ((-370, -190), (-150, -90)),
    ((0, -230), (0, -90)),
    ((370, -190), (150, -90)),
    ((480, 0), (270, 0)),
    ((370, 190), (150, 90)),
)
_PLACES_TAKEN = {
    2: (0, 4),
    3: (0, 3, 5),
    4: (0, 2, 4, 6),
    5: (0, 2, 3, 5, 6),
    6: (0, 1, 3, 4, 5, 7),
    7: (0, 1, 2, 3, 5, 6, 7),
    8: (0, 1, 2, 3, 4, 5, 6, 7),
}


def draw(view: View) -> Array:
    canvas = Canvas("Agurk", f"round {view.round}, playing to {view.limit}", narrate(view))
    players = len(view.hands)
    for seat in range(players):
        (x, y), (card_x, card_y) = _PLACES[_PLACES_TAKEN[players][seat - (view.seat or 0)]]
        left, top = _X + x - _SEAT_WIDTH // 2, _Y + y - _SEAT_HEIGHT // 2
        _seat(canvas, view, seat, Box(left, top, _SEAT_WIDTH, _SEAT_HEIGHT))
        if view.playing[seat] or (view.event == "round" and view.shown[seat]):
            _trick_card(canvas, view, seat, card_box(_X + card_x, _Y + card_y, _TRICK_CARD))
    labels = {"deal": "a new trick", "trick": "the trick just taken", "round": "the last cards"}
    if view.event == "play":
        canvas.text(_X, _Y, f"to match: {view.to_match}", 22, GOLD, bold=True)
    else:
        canvas.text(_X, _Y, labels[view.event], 18, PALE)
    return canvas.pixels()


def _seat(canvas: Canvas, view: View, seat: int, box: Box) -> None:
    detail = f"{'dealer, ' * (seat == view.dealer)}{view.scores[seat]} pts"
    canvas.seat(box, seat, detail, to_act=seat == view.to_act, won=seat in view.winners)
    inside = Box(box.left + 8, box.top + 31, box.width - 16, 90)
    canvas.fan(view.hands[seat] or (None,) * view.hand_sizes[seat], inside, _HAND_CARD)
    if seat in view.agurks:
        canvas.text(box.middle, box.top + 74, "Agurk", 26, CORAL, bold=True)
    if view.played[seat]:
        ranks = " ".join(card[:-1] for card in view.played[seat])
        canvas.text(box.middle, box.bottom - 12, f"played {ranks}", 14, PALE)


def _trick_card(canvas: Canvas, view: View, seat: int, box: Box) -> None:
    """The seat's card in this trick or, until the next lead, in the trick or showing just past."""
    card = {"trick": view.last_trick, "round": view.shown}.get(view.event, view.trick)[seat]
    if card is None:
        canvas.outline(box)
        return
    lost = view.event == "round" and view.penalties[seat] > 0
    took = view.event == "trick" and seat == view.last_trick_winner
    canvas.card(card, box, faded=view.event != "play" and not (lost or took))
    if lost or took:
        canvas.outline(box, CORAL if lost else GOLD, 4)
