"""What playing, replays and questions need of Jug."""

from ..guide import Guide
from . import entries, lays

GUIDE = Guide(
    read_moves=entries.read_moves,
    is_private=lambda move: move.startswith("pick "),
    complete_entry=entries.as_claim,
    typing_help=entries.TYPING,
    prompt=entries.prompt,
    situation=entries.situation,
    has_felt=True,
    watch=lays.watch,
    labels=lays.labels,
    play_with_tell=lays.play_with_tell,
)
