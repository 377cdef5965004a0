"""A tournament's files: JSON, CSV and one HTML page that needs nothing else."""

import base64
import io
import warnings
from importlib import resources
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ...common.documents import RESULTS_FILE, printable, to_csv
from ...common.files import write_atomically
from ..plots import plot_behaviour, plot_matrix, plot_ratings
from .display import headline, legend, sections, subtitle
from .results import Tournament
from .standings import verdict

_TABLES = ("results", "mixed", "ratings", "behaviour", "counts")
_PLOTS = {"Ratings": plot_ratings, "Pairings": plot_matrix, "Behaviour": plot_behaviour}


def write_report(tournament: Tournament, folder: Path) -> None:
    write_atomically(folder / RESULTS_FILE, tournament.to_json())
    for table in _TABLES:
        if rows := getattr(tournament, table):
            write_atomically(folder / f"{table}.csv", to_csv(rows))
    write_atomically(folder / "report.html", _page(tournament))


def _page(tournament: Tournament) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    tables = sections(tournament)
    titles = _PLOTS.keys() & {table.title for table in tables}
    return environment.from_string(source).render(
        headline=headline(tournament),
        subtitle=subtitle(tournament),
        legend=legend(tournament),
        verdict=verdict(tournament),
        sections=tables,
        pictures={title: _embedded(_PLOTS[title](tournament)) for title in titles},
    )


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    # The browser draws the text, so that names in any script come out right.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "jugurk"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(
            picture, format="svg", transparent=True, metadata={"Date": None}, bbox_inches="tight"
        )
    return base64.b64encode(picture.getvalue()).decode()
