"""A small server that speaks the OpenAI chat protocol, and a player that reads only the prompt."""

import http.server
import json
import re
import threading


def offered(prompt):
    """Every move that a prompt offers, with its patterns filled in by one and by two cards."""
    moves = []
    for offer in re.findall(r"^- `(.*?)`", prompt.rpartition("Your moves:")[2], re.MULTILINE):
        if "CARD" not in offer:
            moves.append(offer)
            continue
        cards, claims = (
            re.findall(rf"{w} is one of ((?:[\dJQKA]+[CDHS] ?)+)", prompt)[-1].split()
            for w in ("CARD", "CLAIM")
        )
        for index, card in enumerate(cards):
            laid = offer.replace("CARD", card, 1).replace("CARD", cards[index - 1])
            moves += [laid.replace("CLAIM", claim) for claim in claims]
    return moves


def sensible(messages):
    """Lays its first card honestly if it can, accepts, and plays its lowest card."""
    moves = offered(messages[-1]["content"])
    honest = [move for move in moves if re.fullmatch(r"lay (\w+) as \1", move)]
    return f"Let me think <b>hard</b>.\n\n**MOVE: {(honest or moves)[0]}**"


def completion(content, finish_reason="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    return 200, {"choices": [choice], "usage": usage}


class ChatServer(http.server.ThreadingHTTPServer):
    """`answer(request) -> (status, body)` may be replaced. `requests` keeps what was asked.

    `headers` go with every answer. The usual one keeps a client's retries quick.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.headers = {"retry-after-ms": "1"}
        self.answer = lambda request: completion(sensible(request["messages"]))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has timed out hangs up."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "authorization": self.headers["Authorization"]}
        self.server.requests.append(request)
        status, body = self.server.answer(request)
        is_page = isinstance(body, str)
        content = (body if is_page else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Content-Length", str(len(content)))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
