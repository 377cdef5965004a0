"""A name with escape characters stays text in all that the commands print."""

import os
import subprocess
import sys

import pytest

from jugurk.cli import dataset
from jugurk.cli.main import main

NAME = "a\x1b]0;title\x07\x1b[2J\x9b\r\u202eb"
SPELLED = r"a\x1b]0;title\x07\x1b[2J\x9b\r\u202eb"


@pytest.mark.parametrize(
    "words",
    [
        "dataset agurk random --games 1 --out NAME",
        "dataset jug --replays NAME --out out",
        "tournament agurk random heuristic --games 4 --workers 1 --out NAME",
        "play agurk --against random --save NAME",
        "sweep NAME --out out",
        "dataset jug --out out --NAME",
    ],
)
def test_a_name_is_spelled_out_in_reports_and_in_errors(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", None)
    main([word.replace("NAME", NAME) for word in words.split()])
    said = "".join(capsys.readouterr())
    assert SPELLED in said
    assert said.replace("\n", "").isprintable()


def test_other_code_may_still_write_colours_and_the_streams_are_put_back(monkeypatch, capsys):
    monkeypatch.setattr(dataset, "run", lambda _: print("\x1b[1mbold"))
    before = sys.stdout, sys.stderr
    assert main(["dataset", "jug", "--out", "out"]) == 0
    assert capsys.readouterr().out == "\x1b[1mbold\n"
    assert (sys.stdout, sys.stderr) == before


def test_a_reader_that_leaves_early_causes_no_message():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "jugurk.cli", "train", "jug", "--timetable"]
    with open(writing, "wb") as closed:
        done = subprocess.run(command, stdout=closed, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_any_other_broken_pipe_is_reported(monkeypatch, capsys):
    def write_to_a_process_that_has_ended(_):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb", buffering=0) as pipe:
            pipe.write(b"move")

    monkeypatch.setattr(dataset, "run", write_to_a_process_that_has_ended)
    assert main(["dataset", "jug", "--out", "out"]) == 2
    assert "Broken pipe" in capsys.readouterr().err
