"""`chat@MODEL`: a model behind a server that speaks the OpenAI chat protocol."""

import dataclasses
import functools
import os
from typing import Any

from ...agents.contract import AgentError, ServiceError
from ...common.extras import needs_extra
from ...common.options import option
from ...envs.core.game import GameRules
from .model_options import Settings
from .player import Chat, Messages

# Servers that need no key are given one such as "x", which is no secret and is in every reply.
_SHORTEST_SECRET = 6
_LONGEST_ERROR = 500


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServerSettings(Settings):
    temperature: float | None = option(None, "by default the server's", 0)
    max_tokens: int | None = option(None, "the longest reply; by default the server's", 1)
    concurrency: int = option(8, "games in play at once, in each worker", 1)
    timeout: float = option(600.0, "seconds to wait for a reply", 0.001)
    max_retries: int = option(5, "how often the client repeats a failed request", 0)


def chat(rules: GameRules, seed: int | None, model: str, **options: Any) -> Chat:
    """The player `chat@MODEL`, which asks `OPENAI_BASE_URL` with `OPENAI_API_KEY`."""
    settings = ServerSettings.parse(model, options)
    _client(*_address())
    return Chat(
        functools.partial(_complete, settings),
        illegal=settings.illegal,
        concurrency=settings.concurrency,
        recall=settings.recall,
        system=settings.system,
        name=f"chat@{model}",
    ).fresh(rules, seed)


def _address() -> tuple[str, str, int]:
    """Read at each request, so that no player, and no pickle of one, holds the key."""
    url, key = (os.environ.get(f"OPENAI_{name}", "").strip() for name in ("BASE_URL", "API_KEY"))
    if not (url or key):
        raise AgentError("a chat agent needs OPENAI_API_KEY, OPENAI_BASE_URL or both to be set")
    if not (key.isascii() and key.isprintable()):
        raise AgentError("OPENAI_API_KEY holds a character that no key has, such as a line break")
    return url, key, os.getpid()


@functools.lru_cache(maxsize=4)
def _client(url: str, key: str, _process: int) -> Any:
    """One pool of connections for all games. A forked process must not share it."""
    with needs_extra("chat", "chat@MODEL"):
        import openai

    return openai.OpenAI(base_url=url or None, api_key=key or "none")


def _complete(settings: ServerSettings, messages: Messages) -> str:
    url, key, process = _address()
    client = _client(url, key, process).with_options(
        timeout=settings.timeout, max_retries=settings.max_retries
    )
    sampling = {"temperature": settings.temperature, "max_completion_tokens": settings.max_tokens}
    sampling = {name: value for name, value in sampling.items() if value is not None}
    try:
        response = client.chat.completions.create(
            model=settings.model, messages=messages, **sampling
        )
        return _without(key, _words(response))
    except Exception as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        fault = f"{client.base_url.host} failed: {type(error).__name__}: {error}{cause}"
    # Raised out here, so that it does not carry the first error, which holds the request.
    raise ServiceError(f"the server at {_without(key, fault)[:_LONGEST_ERROR]}")


def _words(response: Any) -> str:
    if not getattr(response, "choices", None) or response.choices[0].finish_reason == "error":
        raise ValueError(f"its answer is no chat completion: {response!r}")
    message = response.choices[0].message
    thoughts = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
    words = message.content or message.refusal or ""
    if not isinstance(words, str):
        raise ValueError(f"its answer is not text: {words!r}")
    return f"<think>{thoughts}</think>\n{words}" if thoughts else words


def _without(key: str, text: str) -> str:
    return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text
