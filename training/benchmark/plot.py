"""Scores on one task, as a picture that needs no screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..sweep.plot import label_text
from .results import Benchmark, require_comparable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_benchmark(*results: Benchmark) -> "Figure":
    """The gain beside the return against the panel, for agents or for ways of training."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    require_comparable(results)
    first = results[0]
    figure = Figure(figsize=(7.2, 3.2), layout="constrained")
    gains, panel = figure.subplots(1, 2)
    if first.training:
        _draw_training(gains, results, "gain", "interval")
        _draw_training(panel, results, "panel_return", "panel_interval")
        # Exact gains have no noise to hide the small differences between the best.
        if first.exact and all(run["gain"] > 0 for each in results for run in each.runs or ()):
            gains.set_yscale("log")
            gains.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            gains.yaxis.set_major_formatter("{x:g}")
            gains.yaxis.set_minor_formatter(NullFormatter())
    else:
        (_draw_exact if first.exact else _draw_attacks)(gains, results)
        _draw_panel(panel, results)
    gains.set_ylabel(first.gain_label)
    panel.set_ylabel("return against the panel" if first.training else "the agent's return")
    for axes in (gains, panel):
        if axes.get_yscale() == "linear":
            axes.axhline(0, color="#888888", linewidth=0.8, zorder=1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e8e8e8")
        axes.set_axisbelow(True)
    # Given one by one, as a legend would leave out a name that begins with an underscore.
    handles = [panel.plot([], [], "o", color=f"C{at}")[0] for at in range(len(results))]
    names = [label_text(each.name) for each in results]
    figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    figure.suptitle(first.title, size=10)
    return figure


def _draw_training(axes: "Axes", results: Sequence[Benchmark], name: str, interval: str) -> None:
    """The mean with its band, and a dot for each seed."""
    for at, result in enumerate(results):
        runs, colour = result.runs or [], f"C{at}"
        steps = [point["steps"] / 1e6 for point in result.curve]
        axes.plot(steps, [point[name] for point in result.curve], color=colour)
        low, high = zip(*(point[interval] for point in result.curve), strict=True)
        axes.fill_between(steps, low, high, color=colour, alpha=0.18, linewidth=0)
        dots = [run["steps"] / 1e6 for run in runs], [run[name] for run in runs]
        axes.plot(*dots, ".", color=colour, alpha=0.6, ms=4)
    axes.set_xlabel("million steps of training")
    axes.set_xlim(left=0)


def _draw_attacks(axes: "Axes", results: Sequence[Benchmark]) -> None:
    """The best of the starts, a faint line for each, and the last match with its interval."""
    for at, result in enumerate(results):
        colour, points = f"C{at}", (result.attack or {})["curves"]
        for start in dict.fromkeys(point["start"] for point in points):
            own = [(each["steps"] / 1e6, each["gain"]) for each in points if each["start"] == start]
            axes.plot(*zip(*own, strict=True), color=colour, alpha=0.3, linewidth=0.8)
        steps = [point["steps"] / 1e6 for point in result.curve]
        axes.plot(steps, [point["gain"] for point in result.curve], color=colour)
        axes.plot(steps[-1], result.gain, "o", color=colour, ms=4)
        axes.plot([steps[-1]] * 2, result.interval, color=colour)
    axes.set_xlabel("million steps of attack, from each start")
    axes.set_xlim(left=0)


def _draw_exact(axes: "Axes", results: Sequence[Benchmark]) -> None:
    places = range(len(results))
    bars = axes.bar(places, [each.gain for each in results], 0.6, color=[f"C{n}" for n in places])
    axes.bar_label(bars, fmt="{:+.3f}", size=9)
    axes.set(xticks=[], xlim=(-1, len(results)))
    axes.margins(y=0.12)


def _draw_panel(axes: "Axes", results: Sequence[Benchmark]) -> None:
    opponents = list(results[0].panel)
    for at, result in enumerate(results):
        places = np.arange(len(opponents)) + 0.6 * ((at + 0.5) / len(results) - 0.5)
        matches = list(result.panel.values())
        axes.plot(places, [match["mean_return"] for match in matches], "o", color=f"C{at}", ms=4)
        low, high = zip(*(match["interval"] for match in matches), strict=True)
        axes.vlines(places, low, high, color=f"C{at}")
    axes.set_xticks(range(len(opponents)), opponents, size=9)
    axes.set_xlim(-0.5, len(opponents) - 0.5)
