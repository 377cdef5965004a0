"""Ready-made plots. They are plain figures; a notebook shows them after `%matplotlib inline`."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ..common.options import suggestion
from ..evaluation import Match
from ..evaluation.plots import plot_matrix
from .curves import read_curves
from .decisions import EVIDENCE, LAYS, Habits, Share

__all__ = [
    "plot_bluffing",
    "plot_calling",
    "plot_curves",
    "plot_matches",
    "plot_matrix",
    "plot_shedding",
    "plot_tells",
]

# A lay and the answer that is right for it share a colour.
_COLOURS = ("#2a9d78", "#c3443a", "#e3a82b", "#2166ac", "#7b5ea7", "#6b7076")
_LARGEST_HAND = 12
_FEWEST_DECISIONS = 30
_SMALLEST_WITH_FIGURE = 0.08


def plot_bluffing(habits: Habits) -> Figure:
    """Jug: the kinds of lay against hand size, with and without a card of the suit."""
    _require("jug", [habits])
    figure, panels = _panels(["Holding a card of the suit", "Holding none"])
    sizes = range(1, _LARGEST_HAND + 1)
    for axes, holds_suit in zip(panels, (True, False), strict=True):
        lays = habits.where(holds_suit=holds_suit)
        by_size = [lays.where(hand=size) for size in sizes[:-1]]
        by_size.append(lays.where(hand=range(_LARGEST_HAND, 53)))
        _draw_shares(axes, sizes, {lay: [each.share(lay=lay) for each in by_size] for lay in LAYS})
        axes.set_xticks(sizes, [*map(str, sizes[:-1]), f"{_LARGEST_HAND}+"])
        axes.set_xlabel("cards in hand, after drawing")
    panels[0].set_ylabel("share of lays")
    return figure


def plot_calling(habits: Habits) -> Figure:
    """Jug: the answers given on each kind of evidence, beside what the lays really were."""
    _require("jug", [habits])
    figure, panels = _panels(["The answer", "The truth"], sharey=True)
    groups = {name: rows for name in EVIDENCE if len(rows := habits.where(evidence=name))}
    for axes, column in zip(panels, ("answer", "lay"), strict=True):
        left = np.zeros(len(groups))
        for label, colour in zip(habits.labels[column], _COLOURS, strict=False):
            shares = [rows.share(**{column: label}).value for rows in groups.values()]
            bars = axes.barh(range(len(groups)), shares, left=left, color=colour, label=label)
            figures = [f"{share:.0%}" * (share >= _SMALLEST_WITH_FIGURE) for share in shares]
            axes.bar_label(bars, figures, label_type="center", color="white", weight="bold")
            left += shares
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
        axes.set(xlim=(0, 1), xticks=[])
        axes.grid(visible=False)
        axes.spines[:].set_visible(False)
    names = [f"{name}\n{len(rows):,} lays" for name, rows in groups.items()]
    panels[0].set_yticks(range(len(groups)), names)
    panels[0].set_ylabel("evidence")
    panels[0].invert_yaxis()
    return figure


def plot_tells(habits: Sequence[Habits]) -> Figure:
    """Jug: lays and answers against the option `tell`, from one `Habits` for each value."""
    _require("jug", habits)
    figure, (lays, answers) = _panels(["Lays", "Answers when there is no evidence"])
    habits = sorted(habits, key=lambda each: vars(each.rules)["tell"])
    tells = [vars(each.rules)["tell"] for each in habits]
    blind = [each.where(evidence="none") for each in habits]
    for axes, column, rows in ((lays, "lay", habits), (answers, "answer", blind)):
        labels = habits[0].labels[column]
        shares = {label: [each.share(**{column: label}) for each in rows] for label in labels}
        _draw_shares(axes, tells, shares)
        axes.set(xticks=tells, xlabel="tell: the chance that an extra card shows")
    return figure


def plot_shedding(habits: Sequence[Habits]) -> Figure:
    """Agurk: how often each agent spends its highest card when it need not, trick by trick."""
    _require("agurk", habits)
    figure, panels = _panels(["Leading", "Following"])
    tricks = range(1, max(vars(each.rules)["cards"] for each in habits))
    for axes, leads in zip(panels, (True, False), strict=True):
        shares = {
            each.agent: [each.where(leads=leads, trick=n).share(choice="highest") for n in tricks]
            for each in habits
        }
        _draw_shares(axes, tricks, shares)
        axes.set(xticks=tricks, xlabel="trick")
    panels[0].set_ylabel("plays its highest card")
    return figure


def plot_matches(matches: Mapping[str, Match], title: str = "") -> Figure:
    """Mean returns with their 95% intervals, one row for each labelled match."""
    figure, (axes,) = _panels([title], height=1.2 + 0.32 * len(matches))
    axes.axvline(0, color="black", linewidth=0.8)
    for row, match in enumerate(matches.values()):
        axes.hlines(row, *match.interval, color=_COLOURS[3])
        axes.plot(match.mean_return, row, "o", color=_COLOURS[3], markersize=5)
    axes.set_yticks(range(len(matches)), list(matches), parse_math=False)
    axes.set(xlabel="mean return", ylim=(len(matches) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=6)
    return figure


def plot_curves(run: str | os.PathLike[str], *panels: str | Sequence[str]) -> Figure:
    """A run's learning curves. Each panel is a name, a list of names or a group such as `"loss"`.

    The default panels are `"versus"` and `"behaviour"`.
    """
    curves = read_curves(run)
    wanted = [[panel] if isinstance(panel, str) else panel for panel in panels]
    chosen = []
    for names in wanted or [["versus"], ["behaviour"]]:
        groups = {name: [n for n in curves if name in (n, n.partition("/")[0])] for name in names}
        for name in (name for name, members in groups.items() if not members):
            raise ValueError(f"{os.fspath(run)} has no curve {name!r}; {suggestion(name, curves)}")
        chosen.append([name for members in groups.values() for name in members])
    figure, all_axes = _panels([names[0].partition("/")[0] for names in chosen])
    for axes, names in zip(all_axes, chosen, strict=True):
        if len(names) <= len(_COLOURS):
            axes.set_prop_cycle(color=_COLOURS)
        for name in names:
            axes.plot(*curves[name], ".-", label=name.rpartition("/")[2].replace("_", " "))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.set_xlabel("steps")
        _legend(axes)
    return figure


def _require(game: str, habits: Sequence[Habits]) -> None:
    if {each.rules.game for each in habits} != {game}:
        raise ValueError(f"this plot needs habits from {game}")


def _panels(
    titles: Sequence[str], height: float = 3.7, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(2.5 + 3.5 * len(titles), height), layout="constrained")
    panels = list(figure.subplots(1, len(titles), sharey=sharey, squeeze=False)[0])
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, size=11, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(length=0)
        axes.grid(color="#ececec")
        axes.set_axisbelow(True)
    return figure, panels


def _draw_shares(axes: Axes, places: Sequence[float], lines: Mapping[str, list[Share]]) -> None:
    """A line with its band for each label. Points with few decisions are left out."""
    for index, (label, shares) in enumerate(lines.items()):
        colour = _COLOURS[index % len(_COLOURS)]
        table = np.array(shares)
        value, low, high, _ = np.where(table[:, 3:] < _FEWEST_DECISIONS, np.nan, table).T
        axes.plot(places, value, "o-", color=colour, label=label, markersize=4)
        axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(axes)


def _legend(axes: Axes) -> None:
    legend = axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
