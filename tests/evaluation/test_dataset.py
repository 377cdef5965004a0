import json
import tracemalloc
from pathlib import Path

import entrants
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from playing import each_game

from jugurk import agents
from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import CARD_NAMES
from jugurk.envs.core.tables import Tables
from jugurk.evaluation import write_dataset
from jugurk.evaluation.datasets import decisions
from jugurk.evaluation.datasets import writing as dataset

SAMPLE = Path(__file__).parents[1] / "samples" / "dataset-v1"
SHORT = agurk.Rules(players=2, cards=3, rounds=1)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(dataset, "_GAMES_A_FILE", 4)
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
        for step, row in enumerate(rows.itertuples()):
            seen, state = tables.observe(one), tables.states[0]
            assert (row.step, row.seat) == (step, state["seat"])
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


@pytest.mark.usefixtures("small_pieces")
def test_an_interruption_leaves_whole_files_of_whole_games(tmp_path, monkeypatch):
    write = pq.ParquetWriter.write_table

    def interrupted(writer, table):
        write(writer, table)
        if table["game"][0].as_py() == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr(pq.ParquetWriter, "write_table", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_dataset("random", SHORT, tmp_path, 100)
    about = json.loads((tmp_path / "_dataset.json").read_text())
    assert (about["complete"], about["games"], about["decisions"]) == (False, 8, 32)
    assert len(pd.read_parquet(tmp_path)) == 32
    assert len(list(tmp_path.iterdir())) == 3


def test_the_games_before_a_players_failure_are_kept(tmp_path):
    class Allergic(entrants.First):
        def choose(self, view, events, legal):
            return None if "AS" in view.hand else legal[0]

    with pytest.raises(agents.AgentError, match=r"of game \d+, returned None") as caught:
        write_dataset(Allergic, SHORT, tmp_path, 100, seed=1)
    failed = int(str(caught.value).split("game ")[1].split(",")[0])
    assert pd.read_parquet(tmp_path).game.tolist() == np.arange(failed).repeat(4).tolist() != []


def test_memory_stays_level(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "_GAMES_A_FILE", 256)
    monkeypatch.setattr(decisions, "_BYTES_A_TABLE", 200_000)
    peaks = []
    for games in (10, 512, 5120):
        tracemalloc.start()
        write_dataset("random", SHORT, tmp_path / str(games), games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_command_writes_what_the_stored_sample_holds(tmp_path, capsys):
    words = "dataset jug heuristic liar --games 2 --seed 1 --history 2 --rules.max-turns 4 --out"
    assert main([*words.split(), str(tmp_path)]) == 0
    assert "from 2 games" in capsys.readouterr().out
    stored = pd.read_parquet(SAMPLE)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path)[stored.columns], stored)
    about = json.loads(pq.read_schema(next(tmp_path.glob("*.parquet"))).metadata[b"jugurk"])
    assert (about["format"], about["version"]) == ("jugurk-dataset", 1)
    assert main([*words.split(), str(tmp_path)]) == 2
    assert "is not empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("heuristik", "did you mean 'heuristic'"),
        ("random --games 0", "games must be from 1"),
        ("random --history 1e6", "history must be from 0"),
        ("random --series 0", "series must be from 1"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_no_folder(words, cause, tmp_path, capsys):
    assert main(["dataset", "jug", *words.split(), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
