"""Gymnasium's spaces for prompts and replies."""

import string

from gymnasium import spaces

from .prompt import Prompter
from .reader import MAX_ANSWER

_LONGEST_EVENT, _LONGEST_REST = 300, 5000


def prompt_space(prompter: Prompter) -> spaces.Text:
    return spaces.Text(_LONGEST_REST + _LONGEST_EVENT * prompter.recall, charset=string.printable)


def reply_space() -> spaces.Text:
    """For libraries that sample actions. An environment takes any text, in or out of this."""
    return spaces.Text(MAX_ANSWER, min_length=0, charset=string.printable)
