"""Agurk's agents."""

from ..ladder import RANDOM, SEARCH, TRAINED, TRAINED_V0, Rung

RUNGS = {
    "random": RANDOM,
    "highest": Rung("agurk.styles:highest_card", "Plays its highest legal card."),
    "lowest": Rung("agurk.styles:lowest_card", "Plays its lowest legal card."),
    "saver": Rung(
        "agurk.styles:saver",
        "Keeps its high cards as long as it dares, and is not left with an ace or a king.",
    ),
    "heuristic": Rung(
        "agurk.heuristic:heuristic",
        "Guards its low card, counts the high cards that are gone, and sheds its own in time.",
    ),
    "search": SEARCH,
    "trained": TRAINED,
    "trained-v0": TRAINED_V0,
}
