"""`local@NAME`: a Hugging Face model or folder, run in this process."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, Literal

from ...agents.contract import AgentError, ServiceError
from ...common.extras import needs_extra
from ...common.files import users_path
from ...common.options import option
from ...envs.core.game import GameRules
from .model_options import Settings
from .player import Chat, Messages
from .prompt import retry
from .situation import BadMove, Situation

if TYPE_CHECKING:
    from .language_model import LanguageModel

_LABEL = "MOVE:"
_SPARE_TOKENS = 64
_REPLIES_IN_ROOM = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class LocalSettings(Settings):
    mode: Literal["generate", "score"] = option("generate", "write a reply, or score the moves")
    temperature: float = option(1.0, "0 takes the likeliest token", 0)
    max_tokens: int = option(256, "the longest reply that is generated", 1)
    device: str = option("cpu", "where PyTorch runs the model")
    dtype: Literal["float32", "bfloat16", "float16"] = option("float32", "of its weights")


def local(rules: GameRules, seed: int | None, model: str, **options: Any) -> Chat:
    """The player `local@NAME`. With `mode="score"` it can make only legal moves."""
    settings = LocalSettings.parse(model, options)
    return _LocalChat(settings, f"local@{model}").fresh(rules, seed)


def _model_of(settings: LocalSettings) -> "LanguageModel":
    """Players share it, and a pickle of one does not hold it."""
    folder = users_path(settings.model)
    name = str(folder.resolve()) if folder.is_dir() else settings.model
    return _loaded(name, settings.device, settings.dtype)


@functools.lru_cache(maxsize=4)
def _loaded(name: str, device: str, dtype: str) -> "LanguageModel":
    with needs_extra("transformers", "local@NAME"):
        from .language_model import LanguageModel

    try:
        return LanguageModel(name, device, dtype)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise AgentError(f"cannot load {name!r} as a causal language model: {cause}") from error


class _LocalChat(Chat):
    def __init__(self, settings: LocalSettings, name: str) -> None:
        shared = {key: getattr(settings, key) for key in ("illegal", "recall", "system")}
        super().__init__(str, name=name, **shared)
        self._settings = settings
        self._longest = min(settings.max_tokens, _model_of(settings).room // _REPLIES_IN_ROOM)

    def _opening(self, situation: Situation, recall: int) -> Messages:
        """With as much of the story as leaves room for a reply, a complaint and a second reply."""
        model, whole = _model_of(self._settings), super()._opening(situation, recall)
        spare = len(model.encode(retry(situation, BadMove("")))) + _SPARE_TOKENS
        spare += 2 * self._longest * (self._settings.mode == "generate")
        messages, recall = whole, min(recall, len(situation.events))
        while (needed := len(model.encode(model.render(messages))) + spare) > model.room:
            if not recall:
                raise ServiceError(f"the model reads {model.room} tokens, and needs {needed} here")
            recall = recall * 3 // 4
            messages = super()._opening(situation, recall)
        if messages != whole:
            self.counts["shortened_prompts"] = self.counts.get("shortened_prompts", 0) + 1
        return messages

    def _answer(self, messages: Messages, situation: Situation) -> str:
        model = _model_of(self._settings)
        text, sampling = (
            model.render(messages),
            (self._settings.temperature, self._referee.generator),
        )
        if self._settings.mode == "generate":
            return model.write(text, self._longest, *sampling)
        said: list[str] = []
        while words := situation.next_words(said):
            said.append(words[model.choose(" ".join([text + _LABEL, *said]), words, *sampling)])
        return " ".join([_LABEL, *said])
