"""A sweep's table, its means over seeds, and its JSON."""

import collections
import dataclasses
import os
import statistics
from collections.abc import Sequence
from typing import Any

from scipy.special import stdtrit

from ...common.documents import Row, path_of_results, read_json, to_json
from ...common.options import suggestion
from ...evaluation.intervals import TAIL


@dataclasses.dataclass(frozen=True)
class Sweep:
    game: str
    grid: dict[str, list[Any]]
    evaluation: dict[str, Any]
    results: list[Row]
    """One row for each run: its folder, its values from the grid, and how it did."""
    exploiter: dict[str, Any] | None = None
    """The settings of the exploiter that scored each run, if one did."""

    def over_seeds(self, column: str = "mean_return", by: Sequence[str] | None = None) -> list[Row]:
        """For each combination of the settings `by`: the `mean` of a column over the seeds.

        Its `interval` is Student's, at 95%, and `seeds` has each seed's own value. Other settings
        are averaged within each seed. Runs that lack the figure are left out, and counted as
        `missing`.
        """
        settings = [name for name in self.grid if name != "seed"]
        by = settings if by is None else [by] if isinstance(by, str) else by
        numeric = {
            k: v for row in self.results for k, v in row.items() if isinstance(v, int | float)
        }
        if column not in numeric:
            raise ValueError(f"no run has a figure {column!r}; {suggestion(column, numeric)}")
        for name in set(by) - set(settings):
            raise ValueError(f"the sweep does not vary {name!r}; {suggestion(name, settings)}")
        return [
            {name: rows[0][name] for name in by} | _pooled(rows, column)
            for rows in grouped(self.results, by)
        ]

    def to_json(self) -> str:
        return to_json("sweep", vars(self))


def load_sweep(path: str | os.PathLike[str]) -> Sweep:
    """Read what `--json` printed, or a finished sweep's folder."""
    keys = [field.name for field in dataclasses.fields(Sweep)]
    return Sweep(**read_json(path_of_results(path), "sweep", keys, exploiter=None))


def grouped(rows: list[Row], names: Sequence[str]) -> list[list[Row]]:
    """The rows that agree in these columns."""
    groups = collections.defaultdict(list)
    for row in rows:
        groups[repr([row.get(name) for name in names])].append(row)
    return list(groups.values())


def _pooled(rows: list[Row], column: str) -> Row:
    present = [row for row in rows if row.get(column) is not None]
    seeds = [statistics.fmean(row[column] for row in own) for own in grouped(present, ["seed"])]
    mean, interval = statistics.fmean(seeds) if seeds else None, None
    if mean is not None and len(seeds) > 1:
        margin = (
            float(stdtrit(len(seeds) - 1, 1 - TAIL)) * statistics.stdev(seeds) / len(seeds) ** 0.5
        )
        interval = mean - margin, mean + margin
    return {"mean": mean, "interval": interval, "seeds": seeds, "missing": len(rows) - len(present)}
