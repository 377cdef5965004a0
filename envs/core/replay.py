"""A game as a small JSON file that replays exactly."""

import dataclasses
import json
import os
import re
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
VERSION = 2
MAX_BYTES = 20_000_000
FORFEIT = "forfeit"
VISITOR = "visitor"
"""The name, in `players`, of the person whose id a replay has."""
_VISITOR_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class Move(NamedTuple):
    """An action by name, and the mover's probabilities if an agent made it."""

    name: str
    probabilities: Mapping[str, float] | None = None


@dataclasses.dataclass(frozen=True, repr=False)
class Replay:
    """One game, finished or not. `players` has a name for each seat.

    `transcript` has what players wrote down: each entry names its `move`, an index into `moves`.
    A game from `jugurk serve` also has its `visitor`'s id, the Unix time at which it `started`,
    and `times`: for each of `moves`, the seconds from that start.
    """

    rules: GameRules
    deal: Deal
    players: tuple[str, ...]
    moves: tuple[Move, ...]
    transcript: tuple[Mapping[str, Any], ...] = dataclasses.field(default=(), hash=False)
    visitor: str | None = None
    started: float | None = None
    times: tuple[float, ...] = ()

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
        path, checksum = new_path(path), _checksum(self, final_board(self))
        _checked_visit(_visit_fields(self), len(self.moves))
        text = _text(self, checksum, path)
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


def save_progress(replay: Replay, board: Board, path: Path) -> None:
    """Write a game over its own earlier state. `board` is where its moves have led."""
    checksum, beside = _checksum(replay, board), transcript_path(path)
    text = _text(replay, checksum, path)
    if replay.transcript:
        # If the process were killed below, the old transcript would keep the game from opening.
        beside.unlink(missing_ok=True)
    # Waiting for the disk at every move would slow the game, so only its end does.
    write_atomically(path, text, durable=board.to_act is None)
    if replay.transcript:
        _save_transcript(replay, checksum, beside)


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
    for move in replay.moves:
        try:
            if illegal := set(move.probabilities or ()).difference(board.legal):
                raise ValueError(f"it gives a probability to the illegal {min(illegal)!r}")
            if move.name == FORFEIT and FORFEIT not in board.names:
                board.forfeit()
            else:
                board.play(move.name)
        except ValueError as error:
            raise ValueError(f"move {board.story.public_moves + 1}: {error}") from None
        yield board


def final_board(replay: Replay) -> Board:
    *_, board = boards(replay)
    return board


def _text(replay: Replay, checksum: str, path: Path) -> str:
    """JSON with a line for each move."""
    game = _game_fields(replay)
    moves = ",\n".join(f"  {json.dumps(move)}" for move in game.pop("moves"))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "game": replay.rules.game,
        "game_version": game_of(replay.rules).version,
        **game,
        "players": replay.players,
        **_visit_fields(replay),
        "checksum": checksum,
    }
    head = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in document.items())
    text = f'{{\n{head} "moves": [\n{moves}\n ]\n}}\n'
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} would be larger than the limit of {MAX_BYTES:,} bytes")
    return text


def _game_fields(replay: Replay) -> dict[str, Any]:
    return {
        "rules": replay.rules.stored(),
        "deal": dataclasses.asdict(replay.deal),
        "moves": [move if move.probabilities else move[:1] for move in replay.moves],
    }


def _checksum(replay: Replay, final: Board) -> str:
    """Catches damage that leaves a legal game. With the deck in it, so would a changed shuffle.

    Names, ids and times are not in it, so that they can be taken out before a file is shared.
    """
    content = [final.state["deck"].tolist(), *_game_fields(replay).values()]
    return f"{zlib.crc32(json.dumps(content, sort_keys=True).encode()):08x}"


def _visit_fields(replay: Replay) -> dict[str, Any]:
    visit = {"visitor": replay.visitor, "started": replay.started, "times": [*replay.times] or None}
    return {key: value for key, value in visit.items() if value is not None}


def _checked_visit(document: Mapping[str, Any], moves: int) -> dict[str, Any]:
    visitor, started, times = map(document.get, ("visitor", "started", "times"))
    if visitor is not None and not (isinstance(visitor, str) and _VISITOR_ID.fullmatch(visitor)):
        raise ValueError("'visitor' must be 1 to 64 letters, digits, hyphens and underscores")
    if times is not None and not (isinstance(times, list) and len(times) == moves):
        raise ValueError(f"'times' must have a number for each of the {moves} moves")
    return {
        "visitor": visitor,
        "started": None if started is None else real_number("'started'", started, 0),
        "times": tuple(real_number("each of 'times'", time, 0) for time in times or ()),
    }


def _from_document(document: Any) -> Replay:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"its format is not {FORMAT!r}")

    def field(name: str, kind: type) -> Any:
        if type(document.get(name)) is not kind:
            raise ValueError(f"{name!r} is missing or is not of type {kind.__name__}")
        return document[name]

    if not 1 <= (version := field("version", int)) <= VERSION:
        raise ValueError(f"it has format version {version}, and this jugurk reads up to {VERSION}")
    game = game_named(field("game", str))
    if (version := field("game_version", int)) != game.version:
        raise ValueError(f"it is of {game.name}-v{version}, and this jugurk has v{game.version}")
    rules = game.rules_type.from_mapping(field("rules", dict))
    players = tuple(field("players", list))
    if [type(name) for name in players] != [str] * rules.players:
        raise ValueError(f"'players' must be {rules.players} names")
    moves = tuple(_move(number, entry) for number, entry in enumerate(field("moves", list), 1))
    deal = Deal.from_mapping(field("deal", dict))
    replay = Replay(rules, deal, players, moves, **_checked_visit(document, len(moves)))
    if _checksum(replay, final_board(replay)) != field("checksum", str):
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
            label = f"a probability in entry {number} of 'moves'"
            return Move(name, {move: real_number(label, chances[move], 0, 1) for move in chances})
    raise ValueError(f"entry {number} of 'moves' must be a name, with or without probabilities")
