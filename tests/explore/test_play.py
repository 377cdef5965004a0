import io
import random
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from jugurk.cli.main import main
from jugurk.envs import jug
from jugurk.explore import Position, Replay
from jugurk.training.cloning.imitation import imitate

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
    assert status == 0
    assert re.search(rf"\. {names[view.agurks[0]]} (is|are) the agurk\.", out.lower())
    assert re.findall(r"  (.+) wins?\.", out.lower()) == [names[seat] for seat in view.winners]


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
    typed = ["help", "8c", "ad, 7 H", "back", "j c", "x", "as q"]
    _, out, _ = play("jug --against random --seed 5", typed)
    assert "Be the first to get rid of your cards." in out
    assert "There is no 8C in the hand" in out
    assert "Laying AD 7H." in out
    assert "Laying JC. Say which rank of clubs> Say one rank of clubs" in out
    assert "You say queen of clubs. [LIE: JC]" in out


@pytest.mark.parametrize(
    ("typed", "cards", "claim"),
    [
        ("lay 8C as Q", ("8C",), "QS"),
        ("LAY 8C AS Q", ("8C",), "QS"),
        ("lay 8c as as q", ("8C", "AS"), "QS"),
        ("lay AS as the queen of spades", ("AS",), "QS"),
        ("lay 8C as AS", ("8C",), "AS"),
        ("8c as k", ("8C",), "KS"),
        ("8c as qd say 2", ("8C", "QD", "AS"), "2S"),
        ("8c as qd", ("8C", "QD", "AS"), None),
        ("as q", ("QD", "AS"), None),
    ],
)
def test_as_announces_a_card_and_is_also_the_ace_of_spades(typed, cards, claim):
    view = Position(jug.Rules(), ["8C AS QD 2H 3H"], [typed], face_up="5S").view(0)
    laid = (view.lay.cards, view.lay.claim) if view.lay else (view.picked, None)
    assert (set(laid[0]), laid[1]) == (set(cards), claim)


def test_an_as_with_two_legal_readings_is_refused_by_the_number_of_its_move():
    moves = ["draw", "2h", "8c as q"]
    with pytest.raises(ValueError, match=r"move 2 \('8c as q'\): that as could be the ace"):
        Position(jug.Rules(), ["8C AS QD 2H 3H"], moves, face_up="5S", stock="4H")


def test_small_jug_offers_only_its_own_ranks_and_draws(play):
    small = "--rules.cards 2 --rules.ranks 3 --rules.suits 2 --rules.max-draws 0"
    _, out, _ = play(f"jug {small} --against random --seed 5", ["help", "draw", *"29394"])
    assert "The deck has only 6 cards: 2 to 4 of clubs and diamonds." in " ".join(out.split())
    assert "Lay cards> A turn allows 0 draws." in out
    assert re.search(r"Say one rank of \w+: 2 3 4\.", out)


def test_with_no_rules_given_it_plays_by_the_checkpoints_own(play, tmp_path):
    rules = jug.Rules(players=3, cards=2)
    imitate("random", rules, hidden=(4,), decisions=256).save(tmp_path / "agent.safetensors")
    flags = f"--against {tmp_path}/agent.safetensors --save {tmp_path}/game.json"
    assert play(f"jug {flags}", [])[0] == 0
    assert Replay.load(tmp_path / "game.json").rules == rules


def test_ducking_is_offered_and_names_stay_whole_in_80_columns(play):
    flags = "--rules.players 8 --rules.may-duck --rules.limit 2 --against heuristic --seed 2"
    _, out, _ = play(f"agurk {flags}", [*"akqjt98765432"] * 9)
    assert re.search(r"Match the \w+ \([\w ]+\), or duck \(\w+\)> ", out)
    lines = out.replace("> ", ">\n").splitlines()
    assert max(map(len, lines)) < 80
    assert not [line for line in lines if line.endswith("heuristic")]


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


def as_in_a_terminal():
    """A shell starts its background jobs with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.slow
def test_ctrl_c_leaves_quietly_and_no_heavy_library_was_loaded(tmp_path):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "--save", tmp_path / "game.json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (tmp_path / "errors").open("w") as errors,
        subprocess.Popen(command, stderr=errors, preexec_fn=as_in_a_terminal, **pipes) as process,
    ):
        while process.stdout.read(1) not in (">", ""):
            pass
        # A signal that comes between the prompt and the read does not end the read.
        while psutil.Process(process.pid).status() == psutil.STATUS_RUNNING:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    lines = (tmp_path / "errors").read_text().strip().splitlines()
    assert all(line.startswith("import time") for line in lines)
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "jugurk.explore.series" in loaded
    assert not loaded & {"anywidget", "IPython", "matplotlib", "tensorboard", "torch"}
    assert Replay.load(tmp_path / "game.json").players == ("you", "random")
