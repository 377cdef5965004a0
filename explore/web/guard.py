"""What every request must pass before its body is parsed."""

import asyncio
import contextlib
import secrets
from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .lobby import Refusal

MAX_BODY_BYTES = 2048
_DISCARD_SECONDS = 1

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Admits paths that begin with `prefix`, to one of `hostnames` if there are any."""

    def __init__(self, app: ASGIApp, prefix: str, hostnames: Collection[str]) -> None:
        self._app, self._prefix, self._hostnames = app, prefix.encode(), hostnames

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        try:
            # A link that is copied or typed often loses its last slash.
            if secrets.compare_digest(scope["raw_path"] + b"/", self._prefix):
                app = RedirectResponse(self._prefix.decode())
            else:
                self._check(scope, Headers(scope=scope))
        except Refusal as refusal:
            app = PlainTextResponse(str(refusal), refusal.status)
            await _discard_body(receive)
        await app(scope, receive, send_with_headers)

    def _check(self, scope: Scope, headers: Headers) -> None:
        if not secrets.compare_digest(scope["raw_path"][: len(self._prefix)], self._prefix):
            raise Refusal(HTTPStatus.FORBIDDEN, "You need the whole link that the host was given.")
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine, but not pass for `localhost`.
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if self._hostnames and name not in self._hostnames:
            raise Refusal(HTTPStatus.FORBIDDEN, "This server answers only to its own address.")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            raise Refusal(HTTPStatus.FORBIDDEN, "Requests from other sites are refused.")
        if "transfer-encoding" in headers:
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "A request must state its length.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            reason = f"A request may hold at most {MAX_BODY_BYTES:,} bytes."
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        # Browsers let another site send JSON only if the server allows it, which this never does.
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] == "POST" and media_type != "application/json":
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A request must be JSON.")


async def _discard_body(receive: Receive) -> None:
    """A client that is still sending would get a broken connection in place of the reason."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_DISCARD_SECONDS):
            while (await receive()).get("more_body"):
                pass
