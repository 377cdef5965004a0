"""Results as tables of text, which the terminal and the HTML report both show."""

from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.table import Column, Table
from rich.text import Text

from ..common.documents import Row, printable
from .behaviour import BEHAVIOUR
from .results import Tournament


class Section(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many of the first columns are names and not figures."""

    def __rich__(self) -> Table:
        columns = [
            Column(Text(name), justify="left" if index < self.labels else "right", overflow="fold")
            for index, name in enumerate(self.header)
        ]
        title = Text(printable(self.title), style="bold")
        table = Table(
            *columns,
            title=title,
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            collapse_padding=True,
        )
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return table


def headline(tournament: Tournament) -> str:
    state = "" if tournament.complete else " (unfinished)"
    return (
        f"{tournament.game.title()}, {tournament.rules['players']} players, "
        f"{tournament.games:,} games a pairing, seed {tournament.seed}{state}"
    )


def sections(tournament: Tournament) -> list[Section]:
    """The tables that have rows."""
    tables = [
        _ratings(tournament.ratings),
        Section(
            "Pairings",
            "The agent plays each deal from every seat, with the opponent in the others. "
            "Narrowing is how many times wider the interval would be without shared deals.",
            ["agent", "opponent", *FIGURES, "narrowing"],
            [
                [row["agent"], row["opponent"], *figures(row), shown(row["narrowing"], ".2f")]
                for row in tournament.results
            ],
            labels=2,
        ),
        Section(
            "Mixed tables",
            "Each deal has a line-up drawn from all the agents, rotated through the seats.",
            ["agent", "games", *FIGURES],
            [[row["agent"], f"{row['games']:,}", *figures(row)] for row in tournament.mixed],
        ),
        _behaviour(tournament),
    ]
    return [table for table in tables if table.rows]


FIGURES = ("win rate", "return", "95% interval")


def figures(row: Row) -> list[str]:
    """A match's cells under the headings `FIGURES`."""
    return [f"{row['win_rate']:.1%}", f"{row['mean_return']:+z.3f}", _span(row["interval"], ".3f")]


def best_first(ratings: Sequence[Row]) -> list[Row]:
    return sorted(ratings, key=lambda row: -row["rating"])


def _ratings(ratings: Sequence[Row]) -> Section:
    return Section(
        "Ratings",
        "Bradley-Terry ratings on the Elo scale. The Nash weights are the most even mixture that "
        "no agent beats, and the Nash average is an agent's return against that mixture.",
        ["agent", "rating", "95% interval", "Nash weight", "Nash average"],
        [
            [
                row["agent"],
                f"{row['rating']:+z.0f}",
                _span(row["interval"], ".0f"),
                f"{row['nash_weight']:.1%}",
                f"{row['nash_average']:+z.3f}",
            ]
            for row in best_first(ratings)
        ],
    )


def _behaviour(tournament: Tournament) -> Section:
    rates = BEHAVIOUR[tournament.game].rates
    words = {name: name.replace("_", " ") for name in rates}
    forms = {name: ".1%" if rate.is_share else ".2f" for name, rate in rates.items()}
    return Section(
        "Behaviour",
        " ".join(f"{words[name].capitalize()}: {rate.meaning}." for name, rate in rates.items()),
        ["agent", *words.values()],
        [
            [row["agent"], *(shown(row[name], form) for name, form in forms.items())]
            for row in tournament.behaviour
        ],
    )


def _span(interval: Sequence[float], form: str) -> str:
    return " to ".join(f"{end:+z{form}}" for end in interval)


def shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
