import dataclasses
import json
import os
import signal
import tracemalloc
from pathlib import Path

import entrants
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from playing import each_game

from jugurk import agents
from jugurk.agents.neural.checkpoint import Checkpoint
from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import CARD_NAMES
from jugurk.envs.core.tables import Tables
from jugurk.evaluation import write_dataset
from jugurk.evaluation.datasets import decisions, writing
from jugurk.evaluation.datasets.folder import describe_dataset

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = agurk.Rules(players=2, cards=3, rounds=1)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(writing, "GAMES_A_FILE", 4)
    monkeypatch.setattr(decisions, "_BYTES_A_TABLE", 20_000)


@each_game
@pytest.mark.parametrize("third", [entrants.First, "heuristic"])
@pytest.mark.usefixtures("small_pieces")
def test_each_row_is_what_its_seat_saw_and_did(game, third, tmp_path):
    options = {"max_turns": 9} if game is jug else {"cards": 3, "rounds": 2, "reward": "points"}
    rules = game.Rules(players=3, **options)
    written = write_dataset(["heuristic", "random", third], rules, tmp_path, 9, 3, history=5)
    frame = pd.read_parquet(written)
    assert (frame.game.unique().tolist(), len(frame)) == (list(range(9)), written.decisions)
    assert written.counts.get("First", {"moves": 0})["moves"] == (frame.agent == "First").sum()
    for number, rows in frame.groupby("game"):
        tables, returns = Tables(rules, 1, 3, first_table=number, history=5), np.zeros(3)
        tables.start(one := tables.all_rows)
        public_moves = 0
        for step, row in enumerate(rows.itertuples()):
            seen, state = tables.observe(one), tables.states[0]
            assert (row.true_step, row.seat) == (step, state["seat"])
            assert (row.step, row.move_number) == (public_moves, public_moves + 1)
            public_moves += not row.move.startswith("pick")
            assert row.move == game.GAME.action_names(rules)[row.action]
            assert row.true_hands.tolist() == np.roll(state["hands"][:3], -row.seat).tolist()
            np.testing.assert_array_equal([row.observation], seen[0])
            np.testing.assert_array_equal([row.action_mask], seen[1])
            np.testing.assert_array_equal(row.history, tables.histories(one).ravel())
            if row.agent == "First":
                assert np.isnan(row.probability)
            else:
                chances = agents.make(row.agent, rules).probabilities(*seen)[0]
                assert row.probability == pytest.approx(chances[row.action])
            tables.play(one, [row.action])
            returns += state["rewards"][:3]
        assert not state["legal"].any()
        np.testing.assert_allclose(rows["return"], returns[rows.seat])
        assert (rows.true_truncated == state["truncated"]).all()
    assert frame.true_truncated.any() == (game is jug)
    assert not frame.true_forfeited.any()


@pytest.mark.parametrize("variant", ["several", "hide"])
def test_each_lay_and_its_answer_carry_the_claim_and_the_truth(variant, tmp_path):
    rules = jug.Rules(variant=variant, max_turns=12)
    frame, picks, kinds = (
        pd.read_parquet(write_dataset("heuristic", rules, tmp_path, 20)),
        [],
        set(),
    )
    for row in frame.itertuples():
        assert row.answering == (row.action >= 66)
        if row.action < 52 or row.action == 65:
            picks += [CARD_NAMES[row.action]] if row.action < 52 else []
            assert pd.isna([row.claim, row.true_card, row.true_cards, row.true_lie]).all()
            continue
        if not row.answering:
            claim = CARD_NAMES[13 * row.observation[jug.layout["suit"]].argmax() + row.action - 52]
            laid, picks = picks, []
        lie = laid[0] != claim and (variant == "hide" or len(laid) == 1)
        assert (row.claim, row.true_card, set(row.true_cards)) == (claim, laid[0], set(laid))
        assert (row.true_lie, row.true_several) == (lie, len(laid) > 1)
        kinds.add((lie, len(laid) > 1))
    assert len(kinds) >= 3


class Moody(entrants.Drifter):
    """Remembers, counts and sometimes gives up. It calls `on_game` as each of its games ends."""

    on_game = staticmethod(lambda: None)

    def __init__(self, rules, seed):
        super().__init__(rules, seed)
        self.counts = {"finished": 0}

    def choose(self, view, events, legal):
        if self.generator.random() < 0.1:
            raise agents.Forfeit("bored")
        return super().choose(view, events, legal)

    def finish(self, events, reward):
        super().finish(events, reward)
        self.counts["finished"] += 1
        self.on_game()


def _raise(error):
    raise error


def _terminate():
    os.kill(os.getpid(), signal.SIGTERM)


@pytest.fixture
def exit_on_sigterm():
    before = signal.signal(signal.SIGTERM, lambda *_: _raise(SystemExit))
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (_terminate, SystemExit),
        (lambda: _raise(KeyboardInterrupt), KeyboardInterrupt),
        (lambda: _raise(RuntimeError), agents.AgentError),
    ],
    ids=["Ctrl-C", "SIGTERM", "a second Ctrl-C", "a failure"],
)
@pytest.mark.parametrize("series", [1, 2])
@pytest.mark.usefixtures("exit_on_sigterm")
def test_a_stopped_dataset_keeps_its_games_and_resumes_to_the_same_files(
    stop, error, series, tmp_path, monkeypatch
):
    def write(name, **options):
        return write_dataset(
            [Moody, "random"], SHORT, tmp_path / name, 60, history=2, series=series, **options
        )

    monkeypatch.setattr(writing, "GAMES_A_FILE", 24)
    whole, ended = write("whole"), []

    def on_game():
        ended.append(1)
        if len(ended) == 40:
            stop()

    monkeypatch.setattr(Moody, "on_game", staticmethod(on_game))
    with pytest.raises(error):
        write("stopped")
    about, frame = describe_dataset(tmp_path / "stopped"), pd.read_parquet(whole)
    assert not about["complete"]
    assert 24 < about["games"] <= 48
    kept = pd.read_parquet(tmp_path / "stopped")
    same = frame[frame.game.isin(kept.game)].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, same)
    with pytest.raises(FileExistsError, match="--resume"):
        write("stopped")
    ended[:] = [1] * 100
    resumed = write("stopped", resume=True)
    assert len(ended) - 100 == 60 - about["games"]
    assert (resumed.games, resumed.counts) == (60, whole.counts)
    assert whole.counts["Moody"]["finished"] == 60
    assert whole.counts["Moody"]["forfeits"] > frame[frame.true_forfeited].game.nunique() > 0
    for file in whole.folder.glob("*.parquet"):
        assert file.read_bytes() == (resumed.folder / file.name).read_bytes()


def test_a_slow_players_games_are_saved_as_it_goes(tmp_path, monkeypatch):
    saved = []

    class Peeking(entrants.First):
        def finish(self, events, reward):
            saved.append(len(list(tmp_path.glob("*.parquet"))) and len(pd.read_parquet(tmp_path)))

    monkeypatch.setattr(writing, "_SECONDS_BETWEEN_SAVES", 0)
    write_dataset(Peeking, SHORT, tmp_path, 4, series=2)
    write_dataset(Peeking, SHORT, tmp_path, 4, series=2, resume=True)
    assert len(saved) == 8
    assert saved[-1] == 8


def test_a_failed_write_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    write = pq.ParquetWriter.write_table

    def full_disk(writer, table):
        write(writer, table)
        if table["game"][0].as_py() == 8:
            raise OSError

    monkeypatch.setattr(writing, "GAMES_A_FILE", 4)
    monkeypatch.setattr(pq.ParquetWriter, "write_table", full_disk)
    with pytest.raises(OSError):  # noqa: PT011
        write_dataset("random", SHORT, tmp_path, 100)
    about = describe_dataset(tmp_path)
    assert (about["complete"], about["games"], about["decisions"]) == (False, 8, 32)
    assert len(pd.read_parquet(tmp_path)) == 32
    assert {file.suffix for file in tmp_path.iterdir() if file.stat().st_size} == {".parquet"}


@pytest.mark.parametrize("change", [{"seed": 1}, {"games": 9}, {"history": 1}, {"agents": "saver"}])
def test_another_plan_is_not_resumed(change, tmp_path):
    plan = {"agents": "random", "rules": SHORT, "out": tmp_path, "games": 2, "resume": True}
    write_dataset(**plan)
    with pytest.raises(ValueError, match=f"cannot resume .*{next(iter(change))}"):
        write_dataset(**plan | change)


def test_a_checkpoint_brings_its_rules_and_cannot_be_changed_for_a_resume(tmp_path, capsys):
    saved = agents.make("trained", agurk.Rules()).policy.checkpoint
    header = dataclasses.replace(saved.header, rules=[dataclasses.asdict(SHORT)])
    dataclasses.replace(saved, header=header).save(file := tmp_path / "agent.safetensors")
    words = ["dataset", "agurk", str(file), "--games", "2", "--out", str(tmp_path / "out")]
    assert main(words) == 0
    assert describe_dataset(tmp_path / "out")["rules"] == dataclasses.asdict(SHORT)
    Checkpoint(header, {name: -array for name, array in saved.arrays.items()}).save(file)
    assert main([*words, "--resume"]) == 2
    assert "was started with checksums" in capsys.readouterr().err


@pytest.mark.parametrize("library", ["polars", "datasets"])
@pytest.mark.usefixtures("small_pieces")
def test_polars_and_hugging_face_open_the_folder(library, tmp_path):
    reader = pytest.importorskip(library)
    folder = write_dataset("liar", jug.Rules(max_turns=3), tmp_path / "data", 9, history=2).folder
    if library == "polars":
        loaded = reader.read_parquet(folder)
    else:
        loaded = reader.load_dataset("parquet", data_dir=folder, cache_dir=tmp_path)["train"]
    assert list(loaded["move"]) == pd.read_parquet(folder).move.tolist()


def test_memory_stays_level(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "GAMES_A_FILE", 256)
    monkeypatch.setattr(decisions, "_BYTES_A_TABLE", 200_000)
    peaks = []
    for games in (10, 512, 5120):
        tracemalloc.start()
        write_dataset("random", SHORT, tmp_path / str(games), games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_command_writes_what_the_stored_samples_hold(tmp_path, capsys):
    words = "dataset jug heuristic liar --games 2 --seed 1 --history 2 --rules.max-turns 4 --out"
    assert main([*words.split(), str(tmp_path)]) == 0
    assert "from 2 games" in capsys.readouterr().out
    frame = pd.read_parquet(tmp_path)
    pd.testing.assert_frame_equal(frame, pd.read_parquet(SAMPLES / "dataset-v2"))
    assert describe_dataset(tmp_path) == describe_dataset(SAMPLES / "dataset-v2")
    first = pd.read_parquet(SAMPLES / "dataset-v1").rename(columns={"step": "true_step"})
    pd.testing.assert_frame_equal(frame[first.columns], first)
    manifest = json.loads((SAMPLES / "dataset-v1" / "_dataset.json").read_text())
    assert describe_dataset(SAMPLES / "dataset-v1") == manifest
    assert describe_dataset(tmp_path).items() >= (manifest | {"version": 2}).items()
    assert main([*words.split(), str(tmp_path)]) == 2
    assert "--resume" in capsys.readouterr().err
    assert main([*words.split(), str(tmp_path), "--resume"]) == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("heuristik", "did you mean 'heuristic'"),
        ("random --games 0", "games must be from 1"),
        ("random --history 1e6", "history must be from 0"),
        ("random --series 0", "series must be from 1"),
        ("chat@model", "say how many to play"),
        ("", "give agents to play, or --replays"),
        ("random --replays .", "--replays takes no AGENT"),
        ("--replays . --games 5", "--replays takes no --games"),
        ("--replays nowhere", "nowhere is not a folder"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_no_folder(words, cause, tmp_path, capsys, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    assert main(["dataset", "jug", *words.split(), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
