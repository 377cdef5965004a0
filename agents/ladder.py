"""The built-in agents. Their modules are imported only when one is made."""

from typing import NamedTuple


class Rung(NamedTuple):
    factory: str
    """`module:factory`, within this package."""
    description: str


_RANDOM = Rung("uniform:Uniform", "Chooses evenly among the legal actions.")
_TRAINED = Rung("trained:shipped", "The network that ships with the package, trained by self-play.")

LADDER: dict[str, dict[str, Rung]] = {
    "jug": {
        "random": _RANDOM,
        "heuristic": Rung(
            "jug_heuristic:heuristic",
            "Counts cards, reads tells, keeps a card of the suit for last, mixes bluffs and calls.",
        ),
        "trained": _TRAINED,
    },
    "agurk": {
        "random": _RANDOM,
        "heuristic": Rung(
            "agurk_heuristic:heuristic",
            "Guards its low card, counts the high cards that are gone, and sheds its own in time.",
        ),
        "trained": _TRAINED,
    },
}
