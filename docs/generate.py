"""Remake the games' pictures and their tables of observations and events in this folder."""

import re
from pathlib import Path

from PIL import Image

from jugurk.envs import agurk, jug
from jugurk.envs.core.game import GAMES, Game

DOCS = Path(__file__).parent
OBSERVATION_TABLE = re.compile(r"^\| field \| slice \|.*\n(\|.*\n)*", re.MULTILINE)
EVENT_TABLE = re.compile(r"^\| column \| number \|.*\n(\|.*\n)*", re.MULTILINE)


def observation_table(game: Game) -> str:
    rows = ["| field | slice | shape | meaning |", "| --- | --- | --- | --- |"]
    for name, shape, meaning, _ in game.fields:
        place, size = game.layout[name], " × ".join(map(str, shape)) or "1"
        rows.append(f"| `{name}` | {place.start}:{place.stop} | {size} | {meaning} |")
    return "\n".join(rows) + "\n"


def event_table(game: Game) -> str:
    rows = ["| column | number | meaning |", "| --- | --- | --- |"]
    kinds = ", ".join(f"{number} {kind}" for kind, number in game.events.kind_numbers.items())
    for number, (name, _, meaning, _) in enumerate(game.events.fields):
        rows.append(f"| `{name}` | {number} | {meaning}{f': {kinds}' * (name == 'kind')} |")
    return "\n".join(rows) + "\n"


def save_pictures() -> None:
    jug_moves = (
        "pick 7H,say 7,accept,draw,pick 3D,say 9,JUG,pick 4S,say K,accept,"
        "pick 2C,say 4,accept,draw,pick 3D,pick 7H,say Q"
    )
    scenes = {
        "jug": (
            jug.env(players=3, tell=1, render_mode="rgb_array", reveal="player_2"),
            "7H 3D 4S 2C 9C QS 5D JD 10H 8S 6C KD AC 2S 6H 5H 8D JC",
            jug_moves,
        ),
        "agurk": (
            agurk.env(render_mode="rgb_array", reveal="player_3"),
            "7C 10D 3H KS 2C 5D 6H 4S 4C JD 9H 2S QC 2D 4H 8D 9C 8H 5S JH AC 6D 7S AH 3S KD 8C 9D",
            "play 7,play 10,play 3",
        ),
    }
    for name, (env, deck, moves) in scenes.items():
        env.reset(seed=0, options={"deck": deck.split()})
        for move in moves.split(","):
            env.step(env.action_names.index(move))
        picture = Image.fromarray(env.render()).resize((880, 495), Image.Resampling.LANCZOS)
        picture.save(DOCS / "images" / f"{name}.webp", quality=90)


if __name__ == "__main__":
    save_pictures()
    for name, game in GAMES.items():
        page = DOCS / f"{name}.md"
        text = OBSERVATION_TABLE.sub(observation_table(game), page.read_text(encoding="utf-8"))
        page.write_text(EVENT_TABLE.sub(event_table(game), text), encoding="utf-8")
