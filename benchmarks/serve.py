"""Times the answers that `jugurk serve`, on one core, gives to many visitors at once.

Each visitor arrives, then makes random legal moves and deals again when a game ends. In the row
"together" they all send each move at the same instant, which is the worst case.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import psutil

LOOPBACK = "127.0.0.1"
MOST_SECONDS = 120
PAUSE_SECONDS = 0.5


class Browser:
    """Just enough HTTP, since a full client would take more time than the server that it times."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._cookie = reader, writer, ""

    async def post(self, path: str, message: dict[str, Any]) -> Any:
        body = json.dumps(message)
        self._writer.write(
            f"POST /{path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nCookie: {self._cookie}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await self._reader.readuntil(b"\r\n\r\n")).decode()
        if cookie := re.search(r"set-cookie: ([^;]+)", head):
            self._cookie = cookie[1]
        length = re.search(r"content-length: (\d+)", head)
        answer = await self._reader.readexactly(int(length[1]) if length else 0)
        if not head.startswith("HTTP/1.1 2"):
            raise RuntimeError(f"the server refused: {answer.decode()}")
        return json.loads(answer) if answer else None

    async def next_scene(self, message: dict[str, Any]) -> Any:
        """The scene in which it is the visitor's turn again, however many requests that takes."""
        scene = await self.post("table", message)
        while not scene or scene.get("thinking"):
            scene = await self.post("table", {})
        return scene


def random_message(scene: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    if not scene["legal"]:
        return {"serial": scene["serial"], "deal": True}
    moves = [chance.choice(scene["legal"])]
    if moves[0].startswith("pick "):
        moves.append(f"say {chance.choice('23456789JQKA')}")
    return {"serial": scene["serial"], "play": moves}


async def crowd(port: int, visitors: int, moves: int, together: bool) -> list[float]:
    """The seconds that each answer took, the first deal's included."""
    waits: list[float] = []
    barrier = asyncio.Barrier(visitors)

    async def visit(chance: random.Random) -> None:
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        with contextlib.closing(writer):
            browser, message = Browser(reader, writer), dict[str, Any]()
            await browser.post("visit", {})
            for _ in range(1 + moves):
                await asyncio.sleep(0.1 if together else chance.uniform(0, 2 * PAUSE_SECONDS))
                if together:
                    await barrier.wait()
                asked = time.perf_counter()
                scene = await browser.next_scene(message)
                waits.append(time.perf_counter() - asked)
                message = random_message(scene, chance)

    async with asyncio.timeout(MOST_SECONDS):
        await asyncio.gather(*(visit(random.Random(seed)) for seed in range(visitors)))
    return waits


@contextlib.contextmanager
def serving(game: str, agent: str, core: int) -> Iterator[tuple[int, psutil.Process]]:
    """The port and the process of a server of our own."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["serve", game, "--against", agent, "--out", folder, "--port", "0"]
        with subprocess.Popen(
            [sys.executable, "-m", "jugurk.cli", *arguments],
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, {core}),
        ) as server:
            try:
                assert server.stdout
                if not (port := re.search(r":(\d+)/", server.stdout.readline())):
                    sys.exit("The server did not start.")
                yield int(port[1]), psutil.Process(server.pid)
            finally:
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=50)
    parser.add_argument("--moves", type=int, default=40, help="by each visitor")
    parser.add_argument("--against", default="trained")
    arguments = parser.parse_args()
    *others, core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [core])
    print("| game | visitors move | median | 99th percentile | slowest | server's CPU an answer |")
    print("| --- " * 6 + "|")
    for game in ("jug", "agurk"):
        with serving(game, arguments.against, core) as (port, server):
            for together, label in ((False, "twice a second"), (True, "together")):
                before = sum(server.cpu_times()[:2])
                waits = asyncio.run(crowd(port, arguments.visitors, arguments.moves, together))
                used = (sum(server.cpu_times()[:2]) - before) / len(waits)
                percentiles = statistics.quantiles(waits, n=100, method="inclusive")
                seconds = percentiles[49], percentiles[98], max(waits)
                cells = [f"{1000 * each:.0f} ms" for each in seconds] + [f"{1000 * used:.1f} ms"]
                print("|", " | ".join([game.title(), label, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
