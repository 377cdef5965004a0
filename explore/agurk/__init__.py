"""What playing, replays and questions need of Agurk."""

from ..presentation import Presentation
from . import entries, plays

PRESENTATION = Presentation(
    read_moves=entries.read_moves,
    typing_help="Type a card or just its rank, such as 7c, 10 H or q.",
    prompt=entries.prompt,
    situation=entries.situation,
    interlude=plays.before_last_cards,
    has_felt=True,
)
