"""What replays hold of a visitor's game."""

import dataclasses
import json
from pathlib import Path

import pytest

from jugurk.envs.core import replay as replay_module
from jugurk.envs.core.replay import Replay, final_board, save_progress

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE = SAMPLES / "replay-v2-jug.json"


def test_the_sample_has_its_visitor_and_times_and_is_written_the_same_again(tmp_path):
    replay = Replay.load(SAMPLE)
    assert (replay.visitor, replay.started) == ("5f0c3a9be1d24477a0c1", 1798580000.25)
    assert (replay.times[:3], len(replay.times)) == ((1.5, 3.0, 4.5), 40)
    replay.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == SAMPLE.read_text()


def test_a_file_opens_with_the_visitor_and_the_times_taken_out(tmp_path):
    document = json.loads(SAMPLE.read_text())
    del document["visitor"], document["started"], document["times"]
    (tmp_path / "game.json").write_text(json.dumps(document))
    bare = dataclasses.replace(Replay.load(SAMPLE), visitor=None, started=None, times=())
    assert Replay.load(tmp_path / "game.json") == bare


@pytest.mark.parametrize(
    "change", [{"visitor": "../x"}, {"visitor": 7}, {"times": [1]}, {"times": [-1] * 40}]
)
def test_a_bad_id_or_time_is_neither_read_nor_written(change, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(ValueError, match=rf"bad\.json.*{min(change)}"):
        Replay.load(tmp_path / "bad.json")
    with pytest.raises(ValueError, match=min(change)):
        dataclasses.replace(Replay.load(SAMPLE), **change).save(tmp_path / "new.json")


def test_a_game_in_progress_opens_even_if_its_transcript_was_not_written(tmp_path, monkeypatch):
    whole, path = Replay.load(SAMPLES / "replay-v1-words.json"), tmp_path / "game.json"
    early = dataclasses.replace(whole, moves=whole.moves[:1], transcript=({"move": 0},))
    save_progress(early, final_board(early), path)
    assert Replay.load(path) == early
    monkeypatch.setattr(replay_module, "_save_transcript", lambda *_: None)
    save_progress(whole, final_board(whole), path)
    assert Replay.load(path).moves == whole.moves
