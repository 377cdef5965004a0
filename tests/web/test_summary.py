"""The host's figures."""

import pytest
from scipy import stats

from jugurk.envs import jug
from jugurk.explore.web.archive import Outcome
from jugurk.explore.web.summary import summary_row


def games(visitor, won, lost):
    win, loss = (Outcome(visitor, "a", *each) for each in (("won", False, 1), ("lost", False, -1)))
    return [win] * won + [loss] * lost


def test_the_interval_is_students_over_the_peoples_own_means():
    wins = [0, 1, 2, 3, 4] * 8
    played = [game for who, won in enumerate(wins) for game in games(str(who), won, 4 - won)]
    means = [won / 2 - 1 for won in wins]
    low, high = stats.t.interval(0.95, 39, 0, stats.sem(means))
    row = summary_row(played, jug.Rules())
    assert row[:5] == ["40", "160", "0", "0", "50%"]
    assert row[6:] == ["+0.00", f"{low:+.2f} to {high:+.2f}"]


def test_one_persons_many_games_neither_sway_the_figures_nor_narrow_them():
    others = [*games("b", 0, 1), *games("c", 1, 1), *games("d", 0, 2)]
    few, many = (summary_row([*games("a", n, 0), *others], jug.Rules()) for n in (1, 1000))
    assert few[4:] == many[4:]
    assert (many[1], many[4], many[6]) == ("1,005", "38%", "-0.25")


@pytest.mark.parametrize(
    ("played", "row"),
    [
        ([Outcome("a", "a", None, False, 0)], "0 0 0 1 - - - -"),
        ([*games("a", 3, 0), Outcome("a", "a", "lost", True, -1)], "1 4 1 0 75% - +0.50 -"),
    ],
)
def test_fewer_than_two_people_give_no_interval(played, row):
    assert summary_row(played, jug.Rules()) == row.split()
