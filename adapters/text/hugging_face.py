"""`local@NAME`: a Hugging Face model or folder, run in this process."""

import dataclasses
import functools
import re
from typing import TYPE_CHECKING, Any, Literal

from ...agents.contract import AgentError, ServiceError
from ...common.extras import needs_extra
from ...common.files import users_path
from ...common.options import option
from ...envs.core.game import GameRules
from .model_options import Settings
from .player import Chat, Messages
from .prompt import Prompter, retry
from .reply import THINKING_OPENS, Reply
from .situation import BadMove, Situation

if TYPE_CHECKING:
    from .language_model import LanguageModel

_LABEL = "MOVE:"
# Some chat templates end by opening the model's thinking for it.
_OPEN_THINKING = re.compile(rf"({THINKING_OPENS.pattern})\s*\Z", re.IGNORECASE)
_SPARE_TOKENS = 64
_REPLIES_IN_CONTEXT = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class LocalSettings(Settings):
    mode: Literal["generate", "score"] = option("generate", "write a reply, or score the moves")
    temperature: float = option(1.0, "0 takes the likeliest token", 0)
    max_tokens: int = option(256, "the longest reply that is generated", 1)
    device: str = option("cpu", "where PyTorch runs the model")
    dtype: Literal["float32", "bfloat16", "float16"] = option("float32", "of its weights")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "score" and (unused := self.given("top_p", "top_k")):
            raise ValueError(f"mode=score draws from all legal moves, so it takes no {min(unused)}")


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
        super().__init__(str, name=name, **settings.for_player())
        self._settings = settings
        context_size = _model_of(settings).context_size
        self._longest = min(settings.max_tokens, context_size // _REPLIES_IN_CONTEXT)
        self._check_template()

    def _check_template(self) -> None:
        """Some templates raise on a system message or on these settings, and some drop them."""
        messages = [{"role": "user", "content": "Your move."}]
        if self.system:
            messages.insert(0, {"role": "system", "content": self.system})
        try:
            text = self._render(messages)
        except Exception as error:
            raise ServiceError(f"the chat template of {self.name} fails: {error}") from error
        if self.system.strip() not in text:
            raise ServiceError(f"the chat template of {self.name} leaves out a system message")

    def _render(self, messages: Messages) -> str:
        options = self._settings.given("enable_thinking", "reasoning_effort")
        return _model_of(self._settings).render(messages, **options)

    def _opening(self, situation: Situation, prompter: Prompter) -> Messages:
        """With as much of the story as leaves room for a reply, a complaint and a second reply."""
        model, whole = _model_of(self._settings), super()._opening(situation, prompter)
        spare = len(model.encode(retry(situation, BadMove("")))) + _SPARE_TOKENS
        spare += 2 * self._longest * (self._settings.mode == "generate")
        messages, recall = whole, min(prompter.recall, len(situation.events))
        while (needed := len(model.encode(self._render(messages))) + spare) > model.context_size:
            if not recall:
                raise ServiceError(
                    f"the model reads {model.context_size} tokens, and needs {needed} here"
                )
            recall = recall * 3 // 4
            messages = super()._opening(situation, dataclasses.replace(prompter, recall=recall))
        if messages != whole:
            self.counts["shortened_prompts"] = self.counts.get("shortened_prompts", 0) + 1
        return messages

    def _answer(self, messages: Messages, situation: Situation) -> str | Reply:
        settings, generator = self._settings, self._referee.generator
        model, text = _model_of(settings), self._render(messages)
        thinking = _OPEN_THINKING.search(text)
        if settings.mode == "generate":
            sampling = settings.given("temperature", "top_p", "top_k")
            reply = model.write(text, self._longest, generator, **sampling)
            return reply._replace(text=thinking[0] + reply.text) if thinking else reply
        # The move must not be scored as a part of the thinking.
        if thinking:
            text += thinking[1][0] + "/" + thinking[1][1:] + "\n\n"
        said = [_LABEL]
        while words := situation.next_words(said[1:]):
            chosen = model.choose(text + " ".join(said), words, settings.temperature, generator)
            said.append(words[chosen])
        answer, given = " ".join(said), len(model.encode(text))
        written = len(model.encode(text + answer)) - given
        return Reply(answer, prompt_tokens=given, completion_tokens=written)
