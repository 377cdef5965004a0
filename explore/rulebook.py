"""The rules of the table in hand, for someone who has never played."""

from ..envs import agurk, jug
from ..envs.core.game import GameRules
from ..envs.core.words import counted


def rules_in_words(rules: GameRules) -> list[str]:
    """A few short paragraphs, true to these options."""
    if isinstance(rules, jug.Rules):
        return _jug(rules)
    assert isinstance(rules, agurk.Rules)
    return _agurk(rules)


def _jug(rules: jug.Rules) -> list[str]:
    lines = [
        "Be the first to get rid of your cards. The face-up card names the suit.",
        "On your turn you may draw up to three cards. Then lay a card face down and announce any "
        "card of the suit. You may lie.",
    ]
    calls = "accepts, or calls JUG: that is not the card you named"
    if rules.max_cards != 1:
        hides = rules.variant == "hide"
        cheat = "hide more cards, which leave the game" if hides else "slip more cards under it"
        limit = f" ({rules.max_cards} cards in all at most)" if rules.max_cards else ""
        lines.append(
            f"You may also {cheat}{limit}. Each extra card has a {rules.tell:.0%} chance of "
            "showing, and an emptied hand always shows."
        )
        calls += (
            ", or GJEMMER: you are hiding cards"
            if hides
            else ", or FLERE KORT: that is more than one card. Against several cards JUG is wrong"
        )
    forfeit = "" if rules.wrong_caller_lays else " and loses the turn"
    return [
        *lines,
        f"The next player {calls}.",
        f"After a right call the layer takes the pile. A wrong caller takes it{forfeit}. "
        f"The game is a draw after {counted(rules.max_turns, 'turn')}.",
    ]


def _agurk(rules: agurk.Rules) -> list[str]:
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
    return [
        "Do not hold the highest card at the end. Suits never matter, and aces are high.",
        f"The leader plays any card. Then each player plays a card at least as high as {target}. "
        f"{duck} your lowest. The highest card, or the last of equals, leads the next trick.",
        "When one card each is left, they are shown. The highest scores its value as penalty "
        f"points (J 11, Q 12, K 13, A 14). Among equals, {equals}.",
        f"Whoever reaches {counted(rules.limit, 'point')} {ending}.{rounds}",
    ]
