"""A game as a small JSON file that replays exactly."""

import dataclasses
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...common.documents import MAX_DOCUMENT_BYTES, read_json, to_json
from ...common.files import read_text, users_path, write_atomically
from ...common.options import real_number, whole_number
from .board import Board, Deal
from .events import Event
from .game import GameRules, game_named, game_of

FORMAT = "jugurk-replay"
VERSION = 1
MAX_BYTES = 20_000_000
FORFEIT = "forfeit"


class Move(NamedTuple):
    """An action by name, and the mover's probabilities if an agent made it."""

    name: str
    probabilities: Mapping[str, float] | None = None


@dataclasses.dataclass(frozen=True, repr=False)
class Replay:
    """One game, finished or not. `players` has a name for each seat.

    `transcript` has what players wrote down: each entry names its `move`, an index into `moves`.
    """

    rules: GameRules
    deal: Deal
    players: tuple[str, ...]
    moves: tuple[Move, ...]
    transcript: tuple[Mapping[str, Any], ...] = dataclasses.field(default=(), hash=False)

    def __repr__(self) -> str:
        return f"<Replay of {self.rules.game}: {', '.join(self.players)}; {len(self.moves)} moves>"

    @property
    def returns(self) -> tuple[float, ...]:
        """Each seat's total reward."""
        return tuple(final_board(self).returns.tolist())

    def view(self, moves: int | None = None, seat: int | None = None) -> Any:
        """The game after this many `moves` (by default all), as `seat` saw it or with cards up."""
        if moves is not None:
            whole_number("moves", moves, 0, len(self.moves))
        if seat is not None:
            whole_number("seat", seat, 0, self.rules.players - 1)
        return final_board(dataclasses.replace(self, moves=self.moves[:moves])).view(seat)

    def events(self, seat: int | None = None) -> tuple[Event, ...]:
        """The whole game as `seat` knew it, or with cards up."""
        last, story = self.rules.players - 1, final_board(self).story
        return story.events("all" if seat is None else whole_number("seat", seat, 0, last))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new file, and any transcript beside it. A replay is never overwritten."""
        path, checksum = new_path(path), _checksum(self)
        document = {**_document(self), "checksum": checksum}
        moves = ",\n".join(f"  {json.dumps(move)}" for move in document.pop("moves"))
        head = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in document.items())
        text = f'{{\n{head} "moves": [\n{moves}\n ]\n}}\n'
        if len(text) > MAX_BYTES:
            raise ValueError(f"{path} would be larger than the limit of {MAX_BYTES:,} bytes")
        if self.transcript:
            _save_transcript(self, checksum, transcript_path(path))
        write_atomically(path, text)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Replay":
        """Read a file and play it through. A damaged one raises `ValueError`, naming it."""
        text, beside = read_text(users_path(path), MAX_BYTES), transcript_path(users_path(path))
        try:
            replay = _from_document(document := json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{path} is cut short or is not JSON: {error}") from error
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"{path} cannot be replayed: {error}") from error
        return _with_transcript(replay, document["checksum"], beside) if beside.exists() else replay


def transcript_path(path: Path) -> Path:
    return path.with_suffix(".transcript.json")


def new_path(path: str | os.PathLike[str]) -> Path:
    """`path`, if a replay can be saved there."""
    path = users_path(path)
    if path.exists():
        raise FileExistsError(f"{path} exists already; choose another name")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be saved: there is no folder {path.parent}")
    return path


def boards(replay: Replay) -> Iterator[Board]:
    """The one board, before the first move and again after each."""
    board = Board(replay.rules, replay.deal)
    yield board
    for number, move in enumerate(replay.moves, 1):
        try:
            if illegal := set(move.probabilities or ()).difference(board.legal):
                raise ValueError(f"it gives a probability to the illegal {min(illegal)!r}")
            if move.name == FORFEIT and FORFEIT not in board.names:
                board.forfeit()
            else:
                board.play(move.name)
        except ValueError as error:
            raise ValueError(f"move {number}: {error}") from None
        yield board


def final_board(replay: Replay) -> Board:
    *_, board = boards(replay)
    return board


def _document(replay: Replay) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "game": replay.rules.game,
        "game_version": game_of(replay.rules).version,
        "rules": replay.rules.stored(),
        "deal": dataclasses.asdict(replay.deal),
        "players": replay.players,
        "moves": [move if move.probabilities else move[:1] for move in replay.moves],
    }


def _checksum(replay: Replay) -> str:
    """Catches damage that leaves a legal game. With the deck in it, so would a changed shuffle."""
    document = _document(replay)
    deck = final_board(replay).state["deck"].tolist()
    content = json.dumps([deck, *map(document.get, ("rules", "deal", "moves"))], sort_keys=True)
    return f"{zlib.crc32(content.encode()):08x}"


def _from_document(document: Any) -> Replay:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"its format is not {FORMAT!r}")

    def field(name: str, kind: type) -> Any:
        if type(document.get(name)) is not kind:
            raise ValueError(f"{name!r} is missing or is not of type {kind.__name__}")
        return document[name]

    if (version := field("version", int)) != VERSION:
        raise ValueError(f"it has format version {version}, and this jugurk reads {VERSION}")
    game = game_named(field("game", str))
    if (version := field("game_version", int)) != game.version:
        raise ValueError(f"it is of {game.name}-v{version}, and this jugurk has v{game.version}")
    rules = game.rules_type.from_mapping(field("rules", dict))
    players = tuple(field("players", list))
    if [type(name) for name in players] != [str] * rules.players:
        raise ValueError(f"'players' must be {rules.players} names")
    moves = tuple(_move(number, entry) for number, entry in enumerate(field("moves", list), 1))
    replay = Replay(rules, Deal.from_mapping(field("deal", dict)), players, moves)
    if _checksum(replay) != field("checksum", str):
        raise ValueError("its rules, deal or moves do not match its checksum")
    return replay


def _save_transcript(replay: Replay, checksum: str, path: Path) -> None:
    text = to_json("transcript", {"replay": checksum, "entries": replay.transcript})
    if len(text) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"{path} would be larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes")
    write_atomically(path, text)


def _with_transcript(replay: Replay, checksum: str, path: Path) -> Replay:
    document = read_json(path, "transcript", ("replay", "entries"))
    if document["replay"] != checksum:
        raise ValueError(f"{path} is the transcript of another game; move it away")
    entries, moves = document["entries"], range(len(replay.moves))
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and entry.get("move") in moves for entry in entries
    ):
        raise ValueError(f"{path} is damaged: each of its entries must name a move of the game")
    return dataclasses.replace(replay, transcript=tuple(entries))


def _move(number: int, entry: Any) -> Move:
    match entry:
        case [str(name)]:
            return Move(name)
        case [str(name), dict(chances)] if name in chances:
            label = f"a probability of move {number}"
            return Move(name, {move: real_number(label, chances[move], 0, 1) for move in chances})
    raise ValueError(f"move {number} must be a name, with or without its probabilities")
