"""The built-in agents. Their modules are imported only when one is made."""

from typing import NamedTuple


class Rung(NamedTuple):
    factory: str
    """`module:factory`, within this package."""
    description: str


_RANDOM = Rung("uniform:Uniform", "Chooses evenly among the legal actions.")
_SEARCH = Rung("search:Search", "Plays out each move on deals that fit what it has seen.")
_TRAINED = Rung("trained:shipped", "The network that ships with the package.")

LADDER: dict[str, dict[str, Rung]] = {
    "jug": {
        "random": _RANDOM,
        "honest": Rung(
            "jug_styles:honest", "Lays one true card, drawing for it, and lies only when it must."
        ),
        "liar": Rung("jug_styles:liar", "Lays one card and always names another, even its last."),
        "dumper": Rung(
            "jug_styles:dumper", "Lays as many cards as it may, keeping one of the suit for last."
        ),
        "never-calls": Rung("jug_styles:never_calls", "Accepts every lay."),
        "calls-jug": Rung("jug_styles:calls_jug", "Calls JUG on every lay."),
        "calls-extra": Rung(
            "jug_styles:calls_extra",
            "Calls FLERE KORT or GJEMMER on every lay, and accepts where there is no such call.",
        ),
        "heuristic": Rung(
            "jug_heuristic:heuristic",
            "Counts cards, reads tells, keeps a card of the suit for last, mixes bluffs and calls.",
        ),
        "search": _SEARCH,
        "trained": _TRAINED,
    },
    "agurk": {
        "random": _RANDOM,
        "highest": Rung("agurk_styles:highest_card", "Plays its highest legal card."),
        "lowest": Rung("agurk_styles:lowest_card", "Plays its lowest legal card."),
        "saver": Rung(
            "agurk_styles:saver",
            "Keeps its high cards as long as it dares, and is not left with an ace or a king.",
        ),
        "heuristic": Rung(
            "agurk_heuristic:heuristic",
            "Guards its low card, counts the high cards that are gone, and sheds its own in time.",
        ),
        "search": _SEARCH,
        "trained": _TRAINED,
    },
}
