"""What playing, replays and questions need of Agurk."""

from ..guide import Guide
from . import entries, plays

GUIDE = Guide(
    read_moves=entries.read_moves,
    typing_help="Type a card or just its rank, such as 7c, 10 H or q.",
    prompt=entries.prompt,
    situation=entries.situation,
    interlude=plays.before_last_cards,
    has_felt=True,
    watch=plays.watch,
    labels=lambda _names: {"choice": plays.CHOICES},
)
