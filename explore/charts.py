"""The plots that suit any game, and the parts that all plots are made of."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ..common.options import suggestion
from ..evaluation import Match
from .curves import read_curves
from .watching import Habits, Share

# A lay and the answer that is right for it share a colour.
COLOURS = ("#2a9d78", "#c3443a", "#e3a82b", "#2166ac", "#7b5ea7", "#6b7076")
_FEWEST_DECISIONS = 30
# A group of curves: its panel's title, and what its values are.
_GROUPS = {
    "versus": ("Against fixed opponents", "mean return a game"),
    "behaviour": ("Habits against itself", "share"),
}


def plot_matches(matches: Mapping[str, Match], title: str = "") -> Figure:
    """Mean returns with their 95% intervals, one row for each labelled match."""
    figure, (axes,) = new_panels([title], height=1.2 + 0.32 * len(matches))
    axes.axvline(0, color="black", linewidth=0.8)
    for row, match in enumerate(matches.values()):
        axes.hlines(row, *match.interval, color=COLOURS[3])
        axes.plot(match.mean_return, row, "o", color=COLOURS[3], markersize=5)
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
    kinds = [names[0].partition("/")[0] for names in chosen]
    titles, units = zip(*(_GROUPS.get(kind, (kind, "value")) for kind in kinds), strict=True)
    figure, all_axes = new_panels(titles)
    for axes, names, unit in zip(all_axes, chosen, units, strict=True):
        if len(names) <= len(COLOURS):
            axes.set_prop_cycle(color=COLOURS)
        for name in names:
            axes.plot(*curves[name], ".-", label=name.rpartition("/")[2].replace("_", " "))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.set(xlabel="moves of training", ylabel=unit)
        _legend(axes)
    return figure


def require(game: str, habits: Sequence[Habits]) -> None:
    if {each.rules.game for each in habits} != {game}:
        raise ValueError(f"this plot needs habits from {game}")


def new_panels(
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


def draw_shares(axes: Axes, places: Sequence[float], lines: Mapping[str, list[Share]]) -> None:
    """A line with its band for each label. Points with few decisions are left out."""
    for index, (label, shares) in enumerate(lines.items()):
        colour = COLOURS[index % len(COLOURS)]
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
