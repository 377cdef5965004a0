"""The canvas on which games draw their tables."""

import functools
import math
import textwrap
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ...common.arrays import Array
from ..core.cards import SUIT_LETTERS, SUIT_SYMBOLS
from ..core.words import seat_name
from . import card_art
from .card_art import card_image, font

# Multiples of 16, which video encoders want.
WIDTH, HEIGHT = 1280, 720
TOP, BOTTOM = 44, 664  # of the felt, between the heading and the caption
WHITE, PALE, GOLD, CORAL = "#ffffff", "#c2ddcc", "#ffd45e", "#ff9d8a"
_BAR, _PANEL, _PANEL_EDGE = "#10231b", "#14503a", "#3f9270"
_LIFT = 10  # how far a marked card stands out


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def middle(self) -> int:
        return self.left + self.width // 2


def with_symbol(card: str) -> str:
    """`7H` as `7♥`."""
    return card[:-1] + SUIT_SYMBOLS[SUIT_LETTERS.index(card[-1])]


def card_box(x: float, y: float, width: int) -> Box:
    """The place of one card, given its centre."""
    height = card_image(None, width).height
    return Box(round(x - width / 2), round(y - height / 2), width, height)


class Canvas:
    """A felt table with a heading above it and the latest move below."""

    def __init__(self, heading: str, status: str, caption: Sequence[str]) -> None:
        self._image = _felt().copy()
        self._pen = ImageDraw.Draw(self._image)
        self.text(20, TOP // 2, heading, 20, bold=True, anchor="lm")
        self.text(WIDTH - 20, TOP // 2, status, 17, PALE, anchor="rm")
        sentences = " ".join(caption)
        size = 19 if font(19).getlength(sentences) < WIDTH - 40 else 14
        lines = textwrap.wrap(sentences, 140, max_lines=3)
        for number, line in enumerate(lines):
            y = (BOTTOM + HEIGHT) / 2 + 17 * (number - (len(lines) - 1) / 2)
            self.text(WIDTH // 2, y, line, size)

    def pixels(self) -> Array:
        return np.array(self._image)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: int = 15,
        colour: str = WHITE,
        *,
        bold: bool = False,
        anchor: str = "mm",
        room: int = WIDTH - 40,
    ) -> None:
        """One line, cut short if it is wider than `room`."""
        letters = font(size, bold)
        while letters.getlength(words) > room and " " in words:
            words = words.rpartition(" ")[0] + "…"
        self._pen.text((x, y), words, colour, letters, anchor)

    def seat(self, box: Box, seat: int, detail: str, *, to_act: bool, won: bool) -> None:
        """A seat's panel, with its name and `detail` along the top."""
        lit = to_act or won
        edge = GOLD if lit else _PANEL_EDGE
        self._pen.rounded_rectangle((*box[:2], box.right, box.bottom), 10, _PANEL, edge, 1 + lit)
        name, y = f"{'★ ' * won}{seat_name(seat)}", box.top + 16
        self.text(box.left + 12, y, name, 16, GOLD if lit else WHITE, bold=True, anchor="lm")
        self.text(box.right - 12, y, detail, anchor="rm")

    def outline(self, box: Box, colour: str = _PANEL_EDGE, margin: int = 0) -> None:
        corners = box.left - margin, box.top - margin, box.right + margin, box.bottom + margin
        self._pen.rounded_rectangle(corners, 6 + margin, outline=colour, width=2)

    def card(self, card: str | None, box: Box, *, faded: bool = False) -> None:
        """A named card, or for `None` a back."""
        image = card_image(card, box.width)
        shape = image.getchannel("A")
        self._image.paste("black", (box.left - 1, box.top + 2), shape.point(lambda a: a // 4))
        self._image.paste(image, box[:2], shape.point(lambda a: a * 2 // 3) if faded else shape)

    def fan(
        self, cards: Sequence[str | None], box: Box, width: int, marked: Collection[str] = ()
    ) -> None:
        """Overlapping cards, in as many rows as it takes for every corner index to show."""
        height, room = card_image(None, width).height, box.width - width
        index_width, index_height = width * 74 // card_art.WIDTH, height * 2 // 5
        most_rows = 1 + (box.height - height) // index_height
        rows = max(1, min(math.ceil(len(cards) / (1 + room // index_width)), most_rows))
        columns = math.ceil(len(cards) / rows)
        step = min(width * (0.75 if any(cards) else 0.35), room / max(columns - 1, 1))
        for place, card in enumerate(cards):
            row, column = divmod(place, columns)
            x = box.middle + (column - (columns - 1) / 2) * step
            y = box.top + box.height / 2 + (row - (rows - 1) / 2) * index_height
            spot = card_box(x, y - _LIFT * (card in marked), width)
            self.card(card, spot)
            if card in marked:
                self.outline(spot, GOLD, 1)


@functools.cache
def _felt() -> Image.Image:
    y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    light = 1 - 0.17 * (x**2 + y**2)
    image = Image.fromarray((light[..., None] * (30, 116, 78)).astype(np.uint8))
    image.paste(_BAR, (0, 0, WIDTH, TOP))
    image.paste(_BAR, (0, BOTTOM, WIDTH, HEIGHT))
    return image
