"""Jug's agents."""

from ...envs.jug import SMALL
from ..ladder import RANDOM, SEARCH, TRAINED, TRAINED_V0, Rung

RUNGS = {
    "random": RANDOM,
    "honest": Rung(
        "jug.styles:honest", "Lays one true card, drawing for it, and lies only when it must."
    ),
    "liar": Rung("jug.styles:liar", "Lays one card and always names another, even its last."),
    "dumper": Rung(
        "jug.styles:dumper", "Lays as many cards as it may, keeping one of the suit for last."
    ),
    "never-calls": Rung("jug.styles:never_calls", "Accepts every lay."),
    "calls-jug": Rung("jug.styles:calls_jug", "Calls JUG on every lay."),
    "calls-extra": Rung(
        "jug.styles:calls_extra",
        "Calls FLERE KORT or GJEMMER on every lay, and accepts where there is no such call.",
    ),
    "heuristic": Rung(
        "jug.heuristic:heuristic",
        "Counts cards, reads tells, keeps a card of the suit for last, mixes bluffs and calls.",
    ),
    "search": SEARCH,
    "trained": TRAINED,
    "trained-v0": TRAINED_V0,
    "equilibrium": Rung("jug.equilibrium:Equilibrium", "The solution of `jug.SMALL`.", SMALL),
}
