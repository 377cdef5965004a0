"""A write that fails leaves the old file, and nothing else."""

import errno
import os
from pathlib import Path

import pytest

from jugurk.common import files
from jugurk.common.files import write_atomically


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_changes_nothing(failure, tmp_path, monkeypatch):
    def fail(_descriptor):
        raise failure

    path = tmp_path / "results.json"
    write_atomically(path, "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)) as raised:
        write_atomically(path, "new")
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {path: "old"}
    if isinstance(failure, OSError):
        assert raised.value.filename == str(path)


@pytest.fixture
def held_open(tmp_path, monkeypatch):
    """Stands in for Windows, where a reader holds a file until the clock reaches `seconds`."""

    def hold(seconds, winerror=5):
        path, clock, replace = tmp_path / "curves.csv", [0.0], Path.replace
        write_atomically(path, "old")

        def replace_unless_held(source, target):
            if clock[-1] < seconds:
                error = PermissionError(errno.EACCES, "Access is denied")
                error.winerror = winerror
                raise error
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", replace_unless_held)
        monkeypatch.setattr(files.time, "sleep", lambda pause: clock.append(clock[-1] + pause))
        return path, clock

    return hold


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("winerror", [5, 32])
def test_a_write_waits_for_a_reader_on_windows(held_open, winerror):
    path, clock = held_open(0.3, winerror)
    write_atomically(path, "new")
    assert {file: file.read_text() for file in path.parent.iterdir()} == {path: "new"}
    assert clock[-1] < 0.5


def test_a_reader_that_never_lets_go_is_named_as_the_cause(held_open):
    path, _ = held_open(float("inf"))
    with (
        pytest.warns(UserWarning, match="waiting for another program to close .*curves.csv"),
        pytest.raises(PermissionError, match=r"kept the file open for 120 seconds.*curves\.csv"),
    ):
        write_atomically(path, "new")
    assert {file: file.read_text() for file in path.parent.iterdir()} == {path: "old"}


def test_any_other_refusal_is_raised_at_once(held_open):
    path, clock = held_open(float("inf"), winerror=None)
    with pytest.raises(PermissionError, match="Access is denied"):
        write_atomically(path, "new")
    assert clock == [0]
