"""Reading a chat server's responses, in the forms that different servers give them."""

import re
from http import HTTPStatus
from typing import Any

from .reply import Reply

_CUT_OFF = ("length", "model_length", "max_tokens")
_WAIT_IN_BODY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


def standardise_error(response: Any) -> None:
    """An HTTP hook that moves an error to where the `openai` client looks when it retries.

    OpenRouter sends errors with the status 200, and Gemini says how long to wait in the body.
    """
    response.read()
    if response.status_code == HTTPStatus.OK:
        response.status_code = _status_in(response)
    elif response.status_code == HTTPStatus.TOO_MANY_REQUESTS and (
        wait := _WAIT_IN_BODY.search(response.text)
    ):
        # The client takes a wait of 0 for none, and then backs off by itself.
        response.headers.setdefault("retry-after", wait[1])


def _status_in(response: Any) -> int:
    try:
        body = response.json()
    except ValueError:
        return int(HTTPStatus.OK)
    match body:
        case {"error": {"code": int(code)}} | {"choices": [{"error": {"code": int(code)}}, *_]} if (
            400 <= code < 600
        ):
            return code
        case {"error": dict(error) | str(error)} if error:
            return int(HTTPStatus.BAD_GATEWAY)
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return int(HTTPStatus.BAD_GATEWAY)
    return int(HTTPStatus.OK)


def reply_in(completion: Any) -> Reply:
    """The reply in a chat completion, behind any reasoning as a `<think>` block."""
    if not getattr(completion, "choices", None):
        raise ValueError(f"its answer is no chat completion: {completion!r}")
    choice = completion.choices[0]
    message = choice.message
    words, refusal = _joined(message.content, "text"), _joined(message.content, "refusal")
    refusal = message.refusal or refusal
    thoughts = (
        getattr(message, "reasoning_content", None)
        or getattr(message, "reasoning", None)
        or _joined(message.content, "thinking")
    )
    return Reply(
        (f"<think>{thoughts}</think>\n" if thoughts else "") + (words or refusal),
        cut_off=choice.finish_reason in _CUT_OFF,
        refused=bool(refusal) or choice.finish_reason in ("content_filter", "refusal"),
        prompt_tokens=getattr(completion.usage, "prompt_tokens", None) or 0,
        completion_tokens=getattr(completion.usage, "completion_tokens", None) or 0,
    )


def _joined(content: Any, kind: str) -> str:
    """The parts of one kind. Content is text or a list of parts, and so is a part's own."""
    if content is None or isinstance(content, str):
        return (content or "") if kind == "text" else ""
    if not (isinstance(content, list) and all(isinstance(part, dict) for part in content)):
        raise ValueError(f"its answer is not text: {content!r}")
    return "".join(_joined(part.get(kind), "text") for part in content if part.get("type") == kind)
