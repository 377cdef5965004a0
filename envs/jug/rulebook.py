"""The rules of Jug, for someone who has never played."""

from ..core.cards import CARDS, RANK_WORDS, SUIT_WORDS
from ..core.words import counted
from .options import Rules


def rulebook(rules: Rules) -> list[str]:
    """A few short paragraphs, true to these options."""
    cards, ranks, suits, max_draws = rules.cards, rules.ranks, rules.suits, rules.max_draws
    deck = ""
    if ranks * suits < CARDS:
        *others, last = SUIT_WORDS[:suits]
        deck = (
            f" The deck has only {ranks * suits} cards: 2 to {RANK_WORDS[ranks - 1]} of "
            f"{', '.join(others)} and {last}."
        )
    draw = f" you may draw up to {counted(max_draws, 'card')}. Then" if max_draws else ""
    lines = [
        f"Be the first to get rid of your cards. Each player is dealt {counted(cards, 'card')}, "
        f"and one more is turned face up to name the suit.{deck}",
        f"On your turn{draw} lay a card face down and announce any card of the suit. You may lie.",
    ]
    calls = "accepts, and the lay stays on the pile, or calls JUG: that is not the card you named"
    if rules.max_cards != 1:
        hides = rules.variant == "hide"
        cheat = "hide more cards, which leave the game" if hides else "slip more cards under it"
        limit = f" ({rules.max_cards} cards in all at most)" if rules.max_cards else ""
        lines.append(
            f"You may also {cheat}{limit}. Each extra card has a {rules.tell:.0%} chance of "
            "showing, and an emptied hand always shows."
        )
        calls += (
            ", or GJEMMER: you are hiding cards. If so, you take them back"
            if hides
            else ", or FLERE KORT: that is more than one card. Against several cards JUG is wrong"
        )
    forfeit = "" if rules.wrong_caller_lays else " and loses the turn"
    return [
        *lines,
        f"The next player {calls}.",
        f"After a right call the layer takes the pile. A wrong caller takes it{forfeit}. "
        "You win if your hand is empty once your lay has been answered. "
        f"The game is a draw after {counted(rules.max_turns, 'turn')}.",
    ]
