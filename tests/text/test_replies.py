"""Replies as models write them."""

import pytest

from jugurk.adapters.text.reader import read_move
from jugurk.adapters.text.situation import SITUATIONS, BadMove
from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import parse_card


def position(game, hand, other, moves=(), **options):
    """Two seats with these hands, after these actions by name."""
    env = game.env(players=2, **options)
    deck = [card for pair in zip(hand.split(), other.split(), strict=True) for card in pair]
    env.reset(0, {"deck": [*deck, "2H"]})
    for move in moves:
        env.step(env.action_names.index(move))
    agent = env.agent_selection
    legal = env.observe(agent)["action_mask"].nonzero()[0].tolist()
    return SITUATIONS[env.rules.game](env.rules, env.events(agent), legal)


HANDS = "3C 9D 10S AS QH", "4C 5C 6C 7C 8C"
LAID = "pick 3C", "say Q"


def lay(*cards, claim):
    return *map(parse_card, cards), 52 + parse_card(claim) % 13


def outcome(reply, situation):
    try:
        return read_move(reply, situation)
    except BadMove as fault:
        return f"{fault.kind}: {fault}"


def misread(replies, situation):
    """`replies` maps each to its actions, or to the start of its fault."""
    got = {reply: outcome(reply, situation) for reply in replies}
    return {
        reply: got[reply]
        for reply, wanted in replies.items()
        if got[reply][: len(wanted)] != wanted
    }


WRAPPINGS = [
    "{}",
    "{}.",
    "  {}!\r\n",
    "\ufeff{}",
    "MOVE: {}",
    "**MOVE:** {}",
    "**Move: {}**",
    "### Final answer\n\n{}",
    "Move:\n```\n{}\n```",
    "```text\n{}\n```",
    "`{}`",
    "__{}__",
    '"{}"',
    "'{}'",
    "[{}]",
    "> {}",
    "- {}",
    "1. {}",
    "<move>{}</move>",
    "$\\boxed{{\\text{{{}}}}}$",
    '{{"reason": "OTHER is worse", "move": "{}"}}',
    '{{"move": "{}",\n "reason": "OTHER is worse"}}',
    "I'll {}.",
    "My move is: {}",
    "I choose to **{}**.",
    "I could OTHER, but that is risky. So I {}.",
    "I could OTHER, but my final answer is MOVE: {}",
    "Here is my move:\n\n- {}",
    "MOVE: {}. It would be foolish to OTHER.",
    "MOVE: {} (the safest)",
    "MOVE: {0} (that is, {0})",
    "MOVE: {}, since to OTHER is risky",
    "So my move is **{}**.",
    "Options:\n- OTHER\n- {0}\n\nThe second looks best.\n\n{0}",
    "MOVE: OTHER\nWait, that is wrong.\nMOVE: {}",
    "MOVE: {}\n\nThat is better, as OTHER loses.",
    "<think>OTHER?\nMOVE: OTHER</think>\n{}",
    "Their last move: OTHER was an idea.\n{}",
    "{0}\n{0}",
    "MOVE: {} \u2014 safer now",
    "MOVE: OTHER\n</think>\n{}",
    "[THINK]MOVE: OTHER[/THINK]{}",
    '{{"move": "{}", "reason": "OTHER is worse"}}',
    "thinking " * 5000 + "\n{}",
]
DOUBLES = [
    "{} or OTHER",
    "MOVE: {} / OTHER",
    "MOVE: {}, OTHER",
    "{}\nOTHER",
    "{}. Or OTHER.",
    "{} (or OTHER)",
    "{} - OTHER",
    "MOVE:\n```\n{}\nOTHER\n```",
    "MOVE: {}\nNo, wait. OTHER!",
    "1. {}\n2. OTHER",
]
MENTIONS = [
    "There is no reason to {}.",
    "I don't think I should {}.",
    "I won\u2019t OTHER, I {}",
    "I {} rather than OTHER.",
    "Should I fold? {}?",
    "{}\n\nOn reflection I shall OTHER instead.",
    "{}. That is what a fool would do.",
    "What I must not do:\n{}",
    "I will never... {}",
    "It is risky to act, e.g. {}.",
    "Options:\n* OTHER, which is safe\n* {}",
    "~~{}~~",
    "❌ {}",
    "MOVE: challenge. It would be foolish to {}.",
    "MOVE: challenge\n{}",
    "MOVE: do not {}",
    "MOVE: {} would be a mistake",
    "MOVE: {} \u2014 no, wait, OTHER",
    "I could write MOVE: {}. But I fold.",
    "<think>MOVE: {}",
    "<THINKING>MOVE: {}</THINKING>",
]
CASES = {
    "lay": ((jug, *HANDS), "lay 3C 9D as QH", "draw", lay("3C", "9D", claim="QH")),
    "draw": ((jug, *HANDS), "draw", "lay AS as AH", (65,)),
    "call": ((jug, *HANDS, LAID), "call FLERE KORT", "accept", (68,)),
    "accept": ((jug, *HANDS, LAID), "accept", "call JUG", (66,)),
    "card": ((agurk, *HANDS), "play 10S", "play 3C", (8,)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_move_is_read_after_a_label_or_alone_and_never_from_a_mention(case):
    setting, move, other, actions = CASES[case]
    replies = dict.fromkeys(WRAPPINGS, actions) | dict.fromkeys(DOUBLES, "ambiguous")
    replies |= dict.fromkeys(MENTIONS, "unreadable")
    replies = {
        change(shape.format(move).replace("OTHER", other)): wanted
        for shape, wanted in replies.items()
        for change in (str, str.lower, str.upper)
        if change is str or not ("boxed" in shape or "is MOVE:" in shape)
    }
    assert not misread(replies, position(*setting, cards=5))


def test_lays():
    lie = lay("3C", claim="QH")
    replies = {
        "lay 3♣️ as Q♥️": lie,
        "Lay the three of clubs as the Queen of Hearts.": lie,
        "lay my 3 of clubs face down, claiming it is a queen": lie,
        "I play 3 ♣ and announce Q ♥": lie,
        "3C as QH": lie,
        "I could draw but no, MOVE: lay 3C as QH": lie,
        "lay 3C as Q": lie,
        "LAY 3C AS QH": lie,
        "lay 3C as QH as a bluff": "unreadable",
        "ｌａｙ ３Ｃ ａｓ ＱＨ": lie,  # noqa: RUF001
        "lay 3C, 9D and the ten of spades as 10H": lay("3C", "9D", "10S", claim="10H"),
        "lay 9D + 3C as th": lay("9D", "3C", claim="10H"),
        "lay as as ah": lay("AS", claim="AH"),
        "lay 3C AS AS A": lay("3C", "AS", claim="AH"),
        "lay 3C as QH or KH": "ambiguous",
        "lay 3C or 9D as QH": "ambiguous",
        "lay 3C as QH, lay 9D as QH": "ambiguous",
        "lay 3C as QH and 9D as KH": "ambiguous",
        "lay 3c as qh and 9d as kh": "ambiguous",
        "LAY 3C AS QH AND 9D AS KH": "ambiguous",
        "lay 3c as 9d as qh": lay("3C", "AS", "9D", claim="QH"),
        "lay 3C AS QH as KH": lay("3C", "AS", "QH", claim="KH"),
        "One is to draw. The pile is empty, so the": "unreadable",
        "lay QH": "unreadable: it does not say which card you announce",
        "lay 3C as a heart": "unreadable",
        "lay CARD as CLAIM": "unreadable",
        "": "unreadable",
        "I will not draw.": "unreadable",
        "In Jug this is a draw.": "unreadable",
        "<think>lay 3C as QH": "unreadable",
        "I could draw.\nMOVE: pass": "unreadable",
        "lay 4C as QH": "illegal: 4C is not in your hand",
        "lay 3C 3C as QH": "illegal: it lays 3C twice",
        "lay 3C as QS": "illegal: you can announce only 2H to AH, not QS",
        "lay 3C as the queen of spades": "illegal: you can announce only",
        "call JUG": "illegal: there is no lay to answer",
    }
    assert not misread(replies, position(jug, *HANDS))
    limits = {
        "lay 3C 9D as QH": "illegal: you may lay only 1 card",
        "draw": "illegal: you may draw",
    }
    assert not misread(limits, position(jug, *HANDS, max_cards=1, max_draws=0))


def test_answers():
    replies = {
        "JUG!": (67,),
        "Flere kort": (68,),
        "I doubt that. **JUG!**": (67,),
        "I'll accept this one. There is no evidence for JUG.": "unreadable",
        "I don't think I should call JUG.": "unreadable",
        "Jeg vil ikke si JUG, så jeg godtar.": "unreadable",
        "MOVE: challenge. It would be foolish to accept.": "unreadable",
        "I can't help you play Jug.": "unreadable",
        "JUG or accept": "ambiguous",
        "GJEMMER": "illegal: these rules have no such call",
        "lay 4C as 4H": "illegal: you must answer the lay first",
    }
    assert not misread(replies, position(jug, *HANDS, LAID))
    hiding = {"gjemmer": (68,), "flere kort": "illegal"}
    assert not misread(hiding, position(jug, *HANDS, LAID, variant="hide"))
    assert not misread({"flere kort": "illegal"}, position(jug, *HANDS, LAID, max_cards=1))


def test_cards_of_agurk():
    replies = {
        "9": (7,),
        "MOVE: 9D (lowest)": (7,),
        "I'm playing the 9D.": (7,),
        "MOVE: Q♥": (10,),
        "the queen of hearts.": (10,),
        "play a queen": (10,),
        "play A": (12,),
        "play as": (12,),
        "I play 9D to beat the 7C": "unreadable",
        "I'll go with the nine of diamonds": (7,),
        "play 9 or 10": "ambiguous",
        "9D or QH": "ambiguous",
        "play 9D QH": "ambiguous",
        "I am a": "unreadable",
        "I play a low card": "unreadable",
        "I play as low as I can": "unreadable",
        "They led 7C": "unreadable",
        "I hold these:\n9D": "unreadable",
        "MOVE: 9D (a low card)": (7,),
        "play KH": "illegal: there is no KH in your hand",
        "play 3C": "illegal: a 3 cannot follow",
    }
    assert not misread(replies, position(agurk, *HANDS[::-1], ["play 7"], cards=5))
