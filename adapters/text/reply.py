"""What a model sent back, and which part of that is its answer."""

import re
from typing import NamedTuple

_OPENS = r"<(?:think|thinking|thought)>|\[think\]"
THINKING_OPENS = re.compile(_OPENS, re.IGNORECASE)
THINKING_CLOSES = re.compile(_OPENS.replace("<", "</").replace("[", "[/"), re.IGNORECASE)


class Reply(NamedTuple):
    """A reply with what is known about it. Plain text stands for a whole reply."""

    text: str
    cut_off: bool = False
    """It reached the limit on tokens, so its last words need not be its decision."""
    refused: bool = False
    """It is the server's refusal, or a filter stopped it."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


def as_reply(reply: object) -> Reply:
    whole = Reply(reply) if isinstance(reply, str) else reply
    if not (isinstance(whole, Reply) and isinstance(whole.text, str)):
        raise TypeError(f"a reply must be in words, as a str or a Reply, not {reply!r:.80}")
    # JSON allows half a surrogate pair, which could be neither saved nor sent back.
    return whole._replace(text=whole.text.encode(errors="replace").decode())


def without_thinking(text: str) -> str:
    """A chat template may have opened the thinking, and the model may never close it."""
    return THINKING_OPENS.split(THINKING_CLOSES.split(text)[-1])[0].strip()
