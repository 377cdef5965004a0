import pytest
from torch.utils.tensorboard import SummaryWriter

from jugurk.evaluation.behaviour import BEHAVIOUR
from jugurk.explore.plots import plot_curves

OTHERS = ["learners/a/versus/random", "learners/b/versus/random", "lineups/ab/return", "loss/value"]


def run_with(folder, names):
    with SummaryWriter(folder) as writer:
        for name in names:
            writer.add_scalar(name, 0.5, 1)
    return folder


def panels(figure):
    return [(axes.get_ylabel(), [line.get_label() for line in axes.lines]) for axes in figure.axes]


def default_plot(folder, game):
    rates = sorted(f"behaviour/{name}" for name in BEHAVIOUR[game].rates)
    return plot_curves(run_with(folder, ["versus/random", *rates, *OTHERS]))


def test_agurks_points_are_not_on_an_axis_of_shares(tmp_path):
    assert panels(default_plot(tmp_path, "agurk")) == [
        ("mean return a game", ["random"]),
        ("mean value of its last card", ["last card"]),
        ("share", ["ace or king", "rounds lost", "agurk"]),
        ("mean penalty points a game", ["penalty points"]),
    ]


def test_each_of_jugs_rates_has_a_colour_of_its_own_in_its_panel(tmp_path):
    _, *habits = default_plot(tmp_path, "jug").axes
    assert [axes.lines[0].get_label() for axes in habits] == ["honest", "calls"]
    assert [len({line.get_color() for line in axes.lines}) for axes in habits] == [6, 5]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ([], [("value", ["value"])]),
        (["learners"], [("mean return a game", ["a/versus/random", "b/versus/random"])]),
        (["learners/b/versus"], [("mean return a game", ["random"])]),
    ],
)
def test_other_learners_curves_are_shown_when_asked_for(tmp_path, asked, expected):
    assert panels(plot_curves(run_with(tmp_path, OTHERS), *asked)) == expected
