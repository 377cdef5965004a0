"""Playing cards as images. Each is drawn once, on a large grid, and scaled down."""

import functools
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..core.cards import RANK_NAMES, RANKS, SUIT_LETTERS, parse_card

WIDTH, HEIGHT = 300, 420
_PAPER, _EDGE, _BLACK, _RED = "#fdfcf7", "#77736b", "#1b1b22", "#c8202f"
_BLUE, _GOLD, _SKIN = "#24478f", "#e8b130", "#f7dcc0"

# The right half of each suit's outline, as a chain of cubic curves in a square from -1 to 1.
_STEM = "0.08,0.5 0.14,0.85 0.36,1 0.3,1 0.1,1 0,1"
_OUTLINES = {
    "C": "0,-1 0.44,-1 0.58,-0.52 0.27,-0.2 0.66,-0.42 0.96,-0.12 0.96,0.18 "
    f"0.96,0.7 0.26,0.78 0.06,0.28 {_STEM}",
    "D": "0,-1 0.2,-0.62 0.46,-0.28 0.76,0 0.46,0.28 0.2,0.62 0,1",
    "H": "0,-0.5 0.14,-1.12 0.9,-1.05 0.9,-0.4 0.9,0.1 0.28,0.45 0,1",
    "S": f"0,-1 0.28,-0.52 0.86,-0.25 0.86,0.22 0.86,0.74 0.22,0.78 0.06,0.32 {_STEM}",
}

# Each number card's pips: the rows of the two outer columns, and of the middle one.
_THREE_ROWS, _FOUR_ROWS = (-1, 0, 1), (-1, -1 / 3, 1 / 3, 1)
_PIP_ROWS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "2": ((), (-1, 1)),
    "3": ((), _THREE_ROWS),
    "4": ((-1, 1), ()),
    "5": ((-1, 1), (0,)),
    "6": (_THREE_ROWS, ()),
    "7": (_THREE_ROWS, (-0.5,)),
    "8": (_THREE_ROWS, (-0.5, 0.5)),
    "9": (_FOUR_ROWS, (0,)),
    "10": (_FOUR_ROWS, (-2 / 3, 2 / 3)),
}
_COURT_FRAME = (72, 36, WIDTH - 72, HEIGHT - 36)


@functools.cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which matplotlib ships, so that no system font is needed."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


@functools.cache
def card_image(card: str | None, width: int) -> Image.Image:
    """The face of a named card, or for `None` a back. Callers must not change it."""
    image = Image.new("RGBA", (WIDTH, HEIGHT))
    ImageDraw.Draw(image).rounded_rectangle((0, 0, WIDTH - 1, HEIGHT - 1), 24, _PAPER, _EDGE, 4)
    image.alpha_composite(_back() if card is None else _face(card))
    return image.resize((width, width * HEIGHT // WIDTH), Image.Resampling.LANCZOS)


def _face(card: str) -> Image.Image:
    suit_index, rank_index = divmod(parse_card(card), RANKS)
    rank, suit = RANK_NAMES[rank_index], SUIT_LETTERS[suit_index]
    image = Image.new("RGBA", (WIDTH, HEIGHT))
    pen = ImageDraw.Draw(image)
    _index(image, rank, suit)
    if rank in ("J", "Q", "K"):
        _half_figure(pen, rank, suit)
    image.alpha_composite(image.rotate(180))
    if rank == "A":
        _pip(pen, suit, WIDTH / 2, HEIGHT / 2, 84 if suit == "S" else 62)
    elif rank in _PIP_ROWS:
        outer, middle = _PIP_ROWS[rank]
        for column, rows in ((-1, outer), (0, middle), (1, outer)):
            for row in rows:
                _pip(pen, suit, WIDTH / 2 + 50 * column, HEIGHT / 2 + 130 * row, 28, row > 0)
    else:
        pen.rectangle(_COURT_FRAME, outline=_BLUE, width=3)
    return image


def _ink(suit: str) -> str:
    return _RED if suit in "DH" else _BLACK


def _points(text: str) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y in (pair.split(",") for pair in text.split())]


def _pip(
    pen: ImageDraw.ImageDraw, suit: str, x: float, y: float, size: int, upturned: bool = False
) -> None:
    controls = np.array(_points(_OUTLINES[suit]))
    t = np.linspace(0, 1, 12)[:, None]
    blend = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    half = np.vstack([blend @ controls[i : i + 4] for i in range(0, len(controls) - 1, 3)])
    outline = np.vstack([half, half[::-1] * (-1, 1)]) * (-size if upturned else size) + (x, y)
    pen.polygon(outline.ravel().tolist(), _ink(suit))


def _index(image: Image.Image, rank: str, suit: str) -> None:
    """The corner index, kept narrow so that it shows in a tight fan."""
    letters = font(84, bold=True)
    width = int(letters.getlength(rank))
    mask = Image.new("L", (width + 8, 90))
    ImageDraw.Draw(mask).text((width // 2 + 4, 68), rank, 255, letters, "ms")
    mask = mask.resize((min(mask.width, 66), mask.height))
    image.paste(_ink(suit), (39 - mask.width // 2, 12), mask)
    _pip(ImageDraw.Draw(image), suit, 39, 122, 25)


def _half_figure(pen: ImageDraw.ImageDraw, rank: str, suit: str) -> None:
    """A court card's upper half."""
    robe, trim = (_RED, _BLUE) if suit in "DH" else (_BLUE, _RED)

    def shape(colour: str, right_half: str) -> None:
        points = _points(right_half)
        points += [(-x, y) for x, y in reversed(points)]
        pen.polygon([(WIDTH / 2 + x, y) for x, y in points], colour, _BLACK, 2)

    pen.rectangle((*_COURT_FRAME[:3], HEIGHT / 2), "#fbf1d3")
    shape(robe, "0,146 30,146 62,160 76,180 76,210 0,210")
    shape(trim, "0,146 40,150 26,210 0,210")
    shape(_GOLD, "0,146 24,146 10,210 0,210")
    for x in (94, 206):
        pen.regular_polygon((x, 188, 10), 4, 45, _GOLD)
    if rank == "K":
        shape("#d9d9de", "0,80 34,80 44,112 42,140 0,140")
    elif rank == "Q":
        shape("#8a4a22", "0,76 30,80 42,106 42,134 54,160 30,166 0,140")
    else:
        shape(_GOLD, "0,80 34,80 40,108 44,132 30,138 0,130")
    shape(_PAPER if rank == "J" else _SKIN, "0,136 16,136 28,152 0,172")
    pen.ellipse((122, 76, 178, 148), _SKIN, _BLACK, 2)
    for x in (139, 161):
        pen.ellipse((x - 4, 104, x + 4, 111), _BLACK)
    if rank == "K":
        shape("#d9d9de", "0,122 14,124 28,116 26,146 0,176")
        shape(_GOLD, "0,42 12,66 24,46 30,68 46,50 34,92 0,92")
        shape(trim, "0,81 36,81 34,92 0,92")
    elif rank == "Q":
        shape(_GOLD, "0,48 10,70 20,58 24,74 36,66 28,90 0,84")
        pen.ellipse((144, 68, 156, 80), trim)
    else:
        shape(trim, "0,54 30,56 48,68 34,90 0,90")
        shape(_GOLD, "0,82 36,82 33,93 0,93")
        pen.polygon(_points("156,82 170,54 212,42 196,68"), _PAPER, _BLACK, 2)
    pen.ellipse((142, 129, 158, 135), _RED)


def _back() -> Image.Image:
    rows, columns = np.mgrid[-HEIGHT // 2 : HEIGHT // 2, -WIDTH // 2 : WIDTH // 2]
    lattice = ((rows + columns + 3) % 36 < 6) | ((rows - columns + 3) % 36 < 6)
    image = ImageOps.colorize(Image.fromarray(lattice).convert("L"), _BLUE, "#7f9bd4")
    pen = ImageDraw.Draw(image)
    pen.regular_polygon((WIDTH / 2, HEIGHT / 2, 84), 4, 45, _BLUE, _PAPER, 6)
    pen.regular_polygon((WIDTH / 2, HEIGHT / 2, 38), 4, 45, _GOLD)
    border = Image.new("L", image.size)
    ImageDraw.Draw(border).rounded_rectangle((18, 18, WIDTH - 19, HEIGHT - 19), 12, 255)
    image.putalpha(border)
    return image
