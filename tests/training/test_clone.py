import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jugurk import agents
from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.envs.core.board import Deal
from jugurk.envs.core.replay import VISITOR, Move, Replay
from jugurk.evaluation import write_dataset
from jugurk.evaluation.datasets.reading import Rows, Selection
from jugurk.evaluation.datasets.replays import dataset_from_replays
from jugurk.training import exploit, train
from jugurk.training.cloning import fitting
from jugurk.training.cloning.clone import _credit, clone

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = agurk.Rules(players=2, cards=5, rounds=1)
QUICK = {"hidden": [16], "progress": False}


@pytest.fixture(autouse=True)
def few_updates(monkeypatch):
    monkeypatch.setattr(fitting, "_FEWEST_UPDATES", 80)


@pytest.fixture(scope="module")
def two_styles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return write_dataset(["highest", "lowest"], SHORT, folder, 200, history=2)


def agreement(agent, rows):
    """The mean probability that the agent gives these rows' moves."""
    seen = [np.stack(rows[name]) for name in ("observation", "action_mask", "history")]
    seen[2] = seen[2].reshape(len(rows), 2, -1)
    return agents.make(agent, SHORT).probabilities(*seen)[range(len(rows)), rows.action].mean()


@pytest.mark.parametrize("style", ["highest", "lowest"])
def test_a_clone_plays_as_one_agents_rows_do(style, two_styles, tmp_path):
    result = clone(two_styles, tmp_path, agent=style, **QUICK)
    rows = pd.read_parquet(two_styles, filters=[("agent", "==", style)])
    rows = rows[rows.action_mask.map(sum) > 1]
    assert (result.games, result.test_games, result.decisions) == (200, 20, len(rows))
    assert (result.encoding, result.history, result.left_out) == ("symmetric", 2, 0)
    assert result.interval[0] < result.accuracy == 1
    assert agreement(result, rows) > 0.95


def test_the_accuracy_is_of_games_that_it_did_not_learn_from(tmp_path, monkeypatch):
    learned, fit = [], fitting.Student.fit

    def spy(student, examples, rules, seed, validation, on_progress):
        learned.extend([len(examples.targets), len(validation.targets)])
        return fit(student, examples, rules, seed, None, on_progress)

    monkeypatch.setattr(fitting.Student, "fit", spy)
    data = write_dataset("random", SHORT, tmp_path / "data", 100)
    result = clone(data, tmp_path / "clone", hidden=[128], encoding="plain")
    assert sum(learned) + result.test_decisions == result.decisions
    # Without early stopping it knows its own rows by heart, and random moves are still a guess.
    assert 0.15 < result.accuracy < 0.55
    assert 0.15 < result.baseline_accuracy < 0.55


def test_tied_moves_share_the_credit_and_illegal_ones_get_none():
    masks = np.array([[0, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 0], [0, 0, 1, 1]])
    rows = Rows(None, None, masks, None, actions=np.array([1, 3, 1, 2]), returns=None)
    assert _credit(np.array([0.9, 0.5, 0.5, 0.1]), rows).tolist() == [0.5, 0, 0, 1]


def test_moves_that_the_encoding_lacks_are_counted_or_bring_another_encoding(tmp_path):
    data = write_dataset("never-calls", jug.Rules(), tmp_path / "data", 20)
    symmetric = clone(data, tmp_path / "symmetric", encoding="symmetric", **QUICK)
    # Each game ends as a seat accepts the other's last card.
    assert (symmetric.encoding, symmetric.left_out) == ("symmetric", 20)
    chosen = clone(data, tmp_path / "chosen", **QUICK)
    assert (chosen.encoding, chosen.left_out) == ("plain", 0)


def test_one_visitor_is_cloned_from_replays(two_styles, tmp_path):
    frame = pd.read_parquet(two_styles)
    for number, rows in frame[frame.game < 60].groupby("game"):
        style = ["highest", "lowest"][number % 2]
        seated = rows.groupby("seat").agent.first()
        players = tuple(VISITOR if name == style else "other" for name in seated)
        moves = tuple(map(Move, rows.move))[: 6 if number % 3 else None]
        replay = Replay(SHORT, Deal(table=number), players, moves, visitor=f"likes-{style}")
        replay.save(tmp_path / f"{number}.json")
    data = dataset_from_replays(tmp_path, "agurk", tmp_path / "data", history=2)
    result = clone(data, tmp_path / "clone", visitor="likes-lowest", **QUICK)
    assert result.games == 30
    assert agreement(result, frame[frame.agent == "lowest"]) > 0.9
    with pytest.raises(ValueError, match="did you mean 'likes-lowest'"):
        clone(data, tmp_path / "other", visitor="likes-lowst")


def test_the_commands_clone_starts_a_run_and_can_be_attacked(two_styles, tmp_path, capsys):
    words = ["clone", str(two_styles.folder), "--out", str(out := tmp_path / "clone"), "--json"]
    assert main([*words, "--hidden", "16", "--max-rows", "100"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((out / "results.json").read_text())
    assert printed.keys() == json.loads((SAMPLES / "clone-v1.json").read_text()).keys()
    assert printed["games"] == 100 // 8
    small = {"steps": 200, "tables": 16, "batch": 128, "progress": False}
    train("agurk", tmp_path / "run", rules=dataclasses.asdict(SHORT), start_from=out, **small)
    assert agents.make(tmp_path / "run", SHORT).policy.checkpoint.widths("policy")[1:-1] == (16,)
    assert exploit(out, SHORT, games=20, evaluation_games=20, **small).games == 20
    assert main(words) == 2
    assert "is not empty" in capsys.readouterr().err


@pytest.mark.parametrize("sample", ["dataset-v1", "dataset-v2"])
def test_stored_datasets_are_read(sample):
    frame = pd.read_parquet(SAMPLES / sample, filters=[("agent", "==", "liar")])
    selection = Selection(SAMPLES / sample, "liar", None, 1000)
    (rows,) = selection.rows(selection.games, history=1)
    assert selection.rules == [jug.Rules(max_turns=4)]
    assert rows.actions.tolist() == frame.action.tolist()
    latest = np.stack(frame.history).reshape(len(frame), 2, -1)[:, 1:]
    np.testing.assert_array_equal(rows.histories, latest)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--agent higest", "did you mean 'highest'"),
        ("--visitor abc", "has no visitors"),
        ("--history 3", "has a history of 2 events, not 3"),
        ("--hidden 0", "a hidden width must be from 1"),
        ("--max-rows 20", "at least 10 games"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_no_folder(words, cause, two_styles, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["clone", str(two_styles.folder), "--out", str(out), *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not out.exists()
