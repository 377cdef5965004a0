"""The rules of Agurk, for someone who has never played."""

from ..core.words import counted
from .options import Rules


def rulebook(rules: Rules) -> list[str]:
    """A few short paragraphs, true to these options."""
    target = "the one just before" if rules.beat == "previous" else "the trick's highest"
    duck = "You may always play" if rules.may_duck else "If you have none, you must play"
    equals = "each of them scores" if rules.ties == "all" else "the latest in playing order scores"
    ending = (
        "is the Agurk and is out; the last player left wins"
        if rules.elimination
        else "is the Agurk, and the fewest points win"
    )
    rounds = (
        f" The game ends after {counted(rules.rounds, 'round')} at most." if rules.rounds else ""
    )
    points = (
        " What counts is each round's penalty points: the others' average less your own."
        if rules.reward == "points"
        else ""
    )
    return [
        "Do not hold the highest card at the end. Suits never matter, and aces are high. "
        f"Each round deals {rules.cards} cards to every player.",
        f"The leader plays any card. Then each player plays a card at least as high as {target}. "
        f"{duck} your lowest. The highest card, or the last of equals, leads the next trick.",
        "When one card each is left, they are shown. The highest scores its value as penalty "
        f"points (J 11, Q 12, K 13, A 14). Among equals, {equals}.",
        f"Whoever reaches {counted(rules.limit, 'point')} {ending}.{rounds}{points}",
    ]
