"""The visitors' games on disk. They are all that a server keeps, and all that a restart needs."""

import sys
from pathlib import Path
from typing import NamedTuple

from ...common.documents import printable
from ...envs.core.board import Board
from ...envs.core.replay import Replay, final_board, save_progress

SEAT = 0
"""Where every visitor sits. The deal goes round, so the seat gives no advantage."""


class Outcome(NamedTuple):
    """`result` is the visitor's: won, lost or drawn, or `None` while the game is unfinished."""

    visitor: str
    agent: str
    result: str | None
    gave_up: bool
    reward: float


class Archive:
    """`folder/VISITOR/000001.json` and so on. Only a visitor's own thread writes to theirs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._outcomes: dict[Path, Outcome | None] = {}

    def visitors(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("[!.]*") if path.is_dir())

    def admit(self, visitor: str) -> None:
        (self.folder / visitor).mkdir(parents=True)

    def numbers(self, visitor: str) -> list[int]:
        """Of this visitor's games, in order."""
        names = (path.stem for path in (self.folder / visitor).glob("*.json"))
        return sorted(int(name) for name in names if name.isdecimal())

    def load(self, visitor: str, number: int) -> Replay | None:
        """`None` for a damaged file, which is reported and left as it is."""
        try:
            return Replay.load(self._path(visitor, number))
        except ValueError as error:
            tell_host(str(error))
            return None

    def save(self, visitor: str, number: int, replay: Replay, board: Board) -> Outcome:
        path = self._path(visitor, number)
        save_progress(replay, board, path)
        self._outcomes[path] = outcome = _outcome(visitor, replay, board)
        return outcome

    def outcomes(self, visitor: str) -> dict[int, Outcome]:
        """By the game's number. Each file is read only once."""
        found = {}
        for number in self.numbers(visitor):
            if (path := self._path(visitor, number)) not in self._outcomes:
                replay = self.load(visitor, number)
                read = _outcome(visitor, replay, final_board(replay)) if replay else None
                # The visitor may have moved meanwhile, and what was saved then is newer.
                self._outcomes.setdefault(path, read)
            if outcome := self._outcomes[path]:
                found[number] = outcome
        return found

    def _path(self, visitor: str, number: int) -> Path:
        return self.folder / visitor / f"{number:06}.json"


def tell_host(problem: str) -> None:
    print(f"jugurk: {printable(problem)}", file=sys.stderr, flush=True)


def _outcome(visitor: str, replay: Replay, board: Board) -> Outcome:
    result = None
    if board.to_act is None:
        result = "won" if SEAT in board.winners else "lost" if board.winners else "drawn"
    gave_up = bool(board.state["forfeiter"] == SEAT)
    return Outcome(visitor, replay.players[SEAT + 1], result, gave_up, float(board.returns[SEAT]))
