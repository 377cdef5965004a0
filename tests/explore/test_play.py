import io
import random
import re
import signal
import subprocess
import sys

import pytest

from jugurk.cli.main import main
from jugurk.explore import Replay

COMMAND = [sys.executable, "-m", "jugurk.cli", "play", "jug", "--against", "random"]


@pytest.fixture
def play(monkeypatch, capsys):
    def run(command, typed):
        monkeypatch.setattr(sys, "stdin", None if typed is None else io.StringIO("\n".join(typed)))
        status = main(["play", *command.split()])
        return status, *capsys.readouterr()

    return run


def test_a_game_of_agurk_ends_by_naming_the_agurk_and_the_winners(play, tmp_path):
    typed = [*"23456789jqka", "10"] * 100
    status, out, _ = play(f"agurk --against random --seed 1 --save {tmp_path}/game.json", typed)
    view = Replay.load(tmp_path / "game.json").view()
    names = ["you", "random 1", "random 2", "random 3"]
    agurk, winners = out.lower().splitlines()[-3:-1]
    assert status == 0
    assert re.fullmatch(rf"  {names[view.agurks[0]]} (is|are) the agurk\.", agurk)
    assert [name for name in names if name in winners] == [names[seat] for seat in view.winners]


def test_a_game_of_jug_survives_any_typing_and_shows_no_hidden_card(play, tmp_path):
    entries = [*"23456789tjqkafd", "hint", "back", "7c", "8d", "9h", "qs", "zz"]
    typed = random.Random(0).choices(entries, k=3000)
    status, out, _ = play(f"jug --against heuristic --seed 3 --save {tmp_path}/game.json", typed)
    assert status == 0
    assert Replay.load(tmp_path / "game.json").view().winners
    assert re.search(r"(You win|heuristic wins)\.\nSaved", out)
    assert "would choose" in out
    assert re.search(r"You say .*\[", out)
    assert not re.search(r"heuristic says .*\[", out)


def test_a_wrong_entry_is_explained_and_asked_again(play):
    typed = ["help", "8c", "ad, 7 H", "back", "j c", "x", "q"]
    _, out, _ = play("jug --against random --seed 5", typed)
    assert "Be the first to get rid of your cards." in out
    assert "There is no 8C in the hand" in out
    assert "Laying AD 7H." in out
    assert "Laying JC. Say which rank of clubs> Say one rank of clubs" in out
    assert "You say queen of clubs. [LIE: JC]" in out


@pytest.mark.parametrize("typed", [[], ["quit", "help"], None])
def test_closed_input_leaves_quietly(play, typed):
    status, out, err = play("agurk --against random", typed)
    assert (status, err) == (0, "")
    assert "Suits never matter" not in out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--against nobody", "nobody"),
        ("--against random --against random", "2 opponents"),
        ("--against random --seat 2", "seat"),
        ("--against random --seed -1", "seed"),
        (f"--against random --save {__file__}", "exists already"),
        ("--against random --save no/such/game.json", "no folder"),
    ],
)
def test_a_mistake_is_named_before_the_game_starts(play, flags, cause):
    status, out, err = play(f"jug {flags}", [])
    assert (status, out) == (2, "")
    assert cause in err


def test_ctrl_c_leaves_quietly_and_no_heavy_library_was_loaded(tmp_path):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "--save", tmp_path / "game.json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (tmp_path / "errors").open("w") as errors,
        subprocess.Popen(command, stderr=errors, **pipes) as process,
    ):
        while process.stdout.read(1) not in (">", ""):
            pass
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    lines = (tmp_path / "errors").read_text().strip().splitlines()
    assert all(line.startswith("import time") for line in lines)
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "jugurk.explore.series" in loaded
    assert not loaded & {"anywidget", "IPython", "matplotlib", "tensorboard", "torch"}
    assert Replay.load(tmp_path / "game.json").players == ("you", "random")
