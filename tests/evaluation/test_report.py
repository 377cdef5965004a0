import base64
import csv
import dataclasses
import io
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import entrants
import pytest
from rich.console import Console

from jugurk import agents
from jugurk.cli.jobs import print_tables
from jugurk.envs import agurk, jug
from jugurk.evaluation import load_tournament, play_tournament
from jugurk.evaluation.plots import plot_matrix
from jugurk.evaluation.tournament.display import sections, subtitle
from jugurk.evaluation.tournament.standings import best_first, verdict

SAMPLE = Path(__file__).parents[1] / "samples" / "tournament-v1"
RULES = agurk.Rules(players=2, cards=3, rounds=1)
NAMES = ["<script>alert(1)</script>", "=1+1", " @x;=2", r"$\nope$ [/b] 黄瓜", "a\x1b[2J\n\udcff"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    listed = [agents.Agent(name, agents.make("random", RULES).policy, RULES) for name in NAMES]
    play_tournament(listed, RULES, games=20, out=out, workers=1)
    return out


def test_json_keeps_names_exactly(folder):
    assert load_tournament(folder).agents == NAMES


def test_csv_holds_no_formula_and_keeps_numbers(folder):
    with (folder / "ratings.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = [NAMES[0], "'=1+1", "' @x;=2", NAMES[3], r"a\x1b[2J\n\udcff"]
    assert [row["agent"] for row in rows] == expected
    lows = [row["interval"][0] for row in load_tournament(folder).ratings]
    assert [float(row["interval_low"]) for row in rows] == lows


def test_the_page_stands_alone_and_names_stay_text(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 3
    for source in sources:
        picture = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert {NAMES[0], NAMES[3]} <= set(ElementTree.fromstring(picture).itertext())


def test_names_stay_text_in_the_terminal(folder, capsys):
    print_tables("", sections(load_tournament(folder)))
    out = capsys.readouterr().out
    assert NAMES[3] in out
    assert "\x1b" not in out


def test_the_matrix_has_the_best_agent_first():
    tournament = load_tournament(SAMPLE)
    axes = plot_matrix(tournament).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["heuristic", "random"]
    assert axes.images[0].get_array()[0, 1] == tournament.results[1]["mean_return"] > 0


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_stored_sample_resumes_to_its_own_results(version, tmp_path):
    out = shutil.copytree(SAMPLE.with_name(f"tournament-v{version}"), tmp_path / "out")
    resumed = play_tournament(["random", "heuristic"], RULES, games=100, out=out, resume=True)
    assert resumed.results[0]["mean_return"] == load_tournament(SAMPLE).results[0]["mean_return"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: json.dumps(document | {"version": 3}), "format version 3"),
        (lambda document: json.dumps(document)[:50], "not valid JSON"),
        (lambda document: json.dumps(document).replace("ratings", "x"), "lacks the key 'ratings'"),
        (lambda document: json.dumps(document | {"game": None}), "game must be text, not None"),
        (lambda document: json.dumps(document | {"ratings": []}), "lacks a pairing or a rating"),
        (lambda document: json.dumps(document | {"agents": ["a"]}), "must be one of the agents"),
        (
            lambda document: re.sub(
                r'"win_rate": [\d.]+', '"win_rate": "n/a"', json.dumps(document)
            ),
            r"results\[0\].win_rate must be a number from 0 to 1, not 'n/a'",
        ),
        (lambda document: "[]", "not a jugurk tournament"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(change, cause, tmp_path):
    path = tmp_path / "other.json"
    path.write_text(change(json.loads((SAMPLE / "results.json").read_text())))
    with pytest.raises(ValueError, match=f"other.json.*{cause}"):
        load_tournament(path)


def tournament_of(returns, ratings=(0, 0, 0), margin=0.05):
    """Of agents a, b and c, from the returns of a against b, a against c and b against c."""
    means = dict(zip(["ab", "ac", "bc"], returns, strict=True))
    means |= {pair[::-1]: -mean for pair, mean in means.items()}
    results = [
        {"agent": a, "opponent": b, "mean_return": x, "interval": [x - margin, x + margin]}
        for (a, b), x in means.items()
    ]
    rated = [{"agent": name, "rating": each} for name, each in zip("abc", ratings, strict=True)]
    sample = load_tournament(SAMPLE)
    return dataclasses.replace(sample, agents=list("abc"), results=results, ratings=rated)


@pytest.mark.parametrize(
    ("returns", "order", "sentence"),
    [
        ((-0.1, 0.9, 0.2), [1, 0, 2], r"b is best: .* closest being a \(\+0.100 a game"),
        ((-0.01, 0.9, 0.2), [1, 0, 2], r"b leads, but these games cannot tell it from a "),
        ((0.3, -0.3, 0.3), [0, 2, 1], r"No agent is clearly best: a leads, but lost to c "),
    ],
)
def test_the_order_and_the_verdict_go_by_the_matches(returns, order, sentence):
    tournament = tournament_of(returns, ratings=(50, -30, -20))
    assert best_first(tournament) == order
    assert re.match(sentence, verdict(tournament))
    assert "names no best" in verdict(dataclasses.replace(tournament, complete=False))


@pytest.mark.parametrize(
    ("mean", "sentence"),
    [
        (0.02, r"cannot tell whether b loses to a table of a \(\+0.020 a game; .* -0.030 to"),
        (0.1, r"No agent is clearly best: .* but b also beat a table of a \(\+0.100 a game"),
    ],
)
def test_the_verdict_quotes_the_pairing_that_is_in_doubt(mean, sentence):
    tournament = tournament_of((0.3, 0.9, 0.2))
    row = next(row for row in tournament.results if row["agent"] + row["opponent"] == "ba")
    row.update(mean_return=mean, interval=[mean - 0.05, mean + 0.05])
    assert re.search(sentence, verdict(tournament))


def test_a_players_counts_stay_text_whatever_they_are_called(tmp_path, capsys):
    class Odd(entrants.First):
        def __init__(self, rules, seed):
            self.counts = dict.fromkeys(["=1+1", "\x1b[2J", "interval", "agent", "opponent"], 1)

    play_tournament([Odd, "random"], RULES, 4, out=tmp_path, workers=1)
    with (tmp_path / "counts.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    own = dict.fromkeys(["'=1+1", r"\x1b[2J", "interval", "own_agent", "opponent"], "4")
    assert row == {"agent": "Odd", "moves": "8", "forfeits": "0", **own}
    print_tables("", sections(load_tournament(tmp_path)))
    assert "\x1b" not in capsys.readouterr().out


def test_the_subtitle_names_only_what_is_unusual():
    sample = load_tournament(SAMPLE)
    assert subtitle(sample).startswith("The usual rules, except that cards is 3 (cards in each")
    assert "limit" not in subtitle(sample)
    assert subtitle(dataclasses.replace(sample, rules=vars(agurk.Rules()))) == "The usual rules."


def test_nothing_is_split_or_lost_in_80_columns():
    names = ["runs/second-try/agent.safetensors", "calls-extra"]
    listed = [agents.Agent(name, entrants.Even(), jug.Rules()) for name in names]
    for section in sections(play_tournament(listed, jug.Rules(max_turns=9), 20, workers=1)):
        console = Console(width=80, record=True, file=io.StringIO())
        console.print(section)
        lines = console.export_text().splitlines()
        assert max(map(len, lines)) <= 80
        for row in (section.header, *section.rows):
            assert all(any(cell in line for line in lines) for cell in row)
