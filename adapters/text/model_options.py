"""The settings that follow a model's name, as in `chat@MODEL,temperature=0,illegal=random`."""

import dataclasses
import json
import re
from typing import Any, Literal, Self

from ...common.options import Options, option, word
from .prompt import RECALL


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(Options):
    model: str = option("", "the model's name")
    illegal: Literal["forfeit", "random"] = option("forfeit", "what follows a failed retry")
    recall: int = option(RECALL, "the latest events that the prompt tells", 0)
    system: str = option("", "a system message")

    @classmethod
    def parse(cls, model: str, options: dict[str, Any]) -> Self:
        name, *pairs = re.split(r",\s*([\w-]+)\s*=", model)
        typed = dict(zip(pairs[::2], pairs[1::2], strict=True))
        values = {word(key).replace("-", "_"): text.strip() for key, text in typed.items()}
        values = {key: text if key == "system" else _value(text) for key, text in values.items()}
        return cls.from_mapping({"model": name.strip(), **values, **options})


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return word(text)
