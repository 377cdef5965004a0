"""Ready-made plots. They are plain figures; a notebook shows them after `%matplotlib inline`."""

from ..evaluation.plots import plot_matrix
from . import plot_bluffing, plot_calling, plot_shedding, plot_tells
from .charts import plot_matches
from .curve_plots import plot_curves

__all__ = [
    "plot_bluffing",
    "plot_calling",
    "plot_curves",
    "plot_matches",
    "plot_matrix",
    "plot_shedding",
    "plot_tells",
]
