"""A write that fails leaves the old file, and nothing else."""

import errno
import os

import pytest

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
