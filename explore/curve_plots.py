"""A run's learning curves as a figure."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ..common.options import suggestion
from ..envs.core.game import GAMES
from ..evaluation.behaviour import BEHAVIOUR, Rate
from .charts import COLOURS, add_legend, new_panels
from .curves import read_curves

_DEFAULT_GROUPS = ("versus", "behaviour", "exact")
_SHARE = "share"
# A group of curves: its panel's title, and what its values are.
_GROUPS = {
    "versus": ("Against fixed opponents", "mean return a game"),
    "behaviour": ("Habits against itself", _SHARE),
    "exact": ("Judged exactly", "value"),
}


def plot_curves(run: str | os.PathLike[str], *panels: str | Sequence[str]) -> Figure:
    """A run's learning curves. Each panel is a name, a list of names or a group such as `"loss"`.

    A panel is split if its curves have different units, or outnumber the colours. The default is
    the run's evaluations: the groups `"versus"`, `"behaviour"` and `"exact"`, or else `"loss"`.
    """
    curves = read_curves(run)
    evaluations = [group for group in _DEFAULT_GROUPS if _members(group, curves)]
    chosen: list[list[str]] = []
    for panel in panels or evaluations or ["loss"]:
        names: list[str] = []
        for name in [panel] if isinstance(panel, str) else panel:
            if not (members := _members(name, curves)):
                nearest = suggestion(name, curves)
                raise ValueError(f"{os.fspath(run)} has no curve {name!r}; {nearest}")
            names += members
        chosen += _split(names)
    figure, all_axes = new_panels([_title(names) for names in chosen])
    for axes, names in zip(all_axes, chosen, strict=True):
        folders = len(_shared_path(names))
        for name, colour in zip(names, COLOURS, strict=False):
            label = "/".join(name.split("/")[folders:]).replace("_", " ")
            axes.plot(*curves[name], ".-", color=colour, label=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set(xlabel="moves of training", ylabel=_unit(names[0]))
        if _unit(names[0]) == _SHARE:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        add_legend(axes, columns=3)
    return figure


def _members(group: str, names: Iterable[str]) -> list[str]:
    """The curve with this name, or those under it. Rates come in the order of the reports."""
    order = {name: place for place, name in enumerate(_rates())}
    members = [name for name in names if f"{name}/".startswith(f"{group}/")]
    return sorted(members, key=lambda name: order.get(name.rpartition("/")[2], -1))


def _rates() -> dict[str, Rate]:
    return {name: rate for game in GAMES for name, rate in BEHAVIOUR[game].rates.items()}


def _unit(name: str) -> str:
    *_, group, curve = "", *name.split("/")
    if group == "behaviour" and (rate := _rates().get(curve)) and not rate.is_share:
        return rate.meaning
    return _GROUPS[group][1] if group in _GROUPS else "value"


def _split(names: Sequence[str]) -> Iterator[list[str]]:
    """Into panels that have one unit each, and a colour for every line."""
    for unit in dict.fromkeys(map(_unit, names)):
        alike = [name for name in names if _unit(name) == unit]
        for first in range(0, len(alike), len(COLOURS)):
            yield alike[first : first + len(COLOURS)]


def _shared_path(names: Sequence[str]) -> list[str]:
    """The groups that all these curves are in, such as `["learners", "a", "versus"]`."""
    paths = zip(*(name.split("/")[:-1] for name in names), strict=False)
    return [parts[0] for parts in itertools.takewhile(lambda parts: len(set(parts)) == 1, paths)]


def _title(names: Sequence[str]) -> str:
    return ": ".join(_GROUPS[part][0] if part in _GROUPS else part for part in _shared_path(names))
