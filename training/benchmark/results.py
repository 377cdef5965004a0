"""A score on the benchmark: its figures, its tables and its JSON."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

from ...common.documents import Row, path_of_results, read_json, to_json
from .protocol import TRIAL


@dataclasses.dataclass(frozen=True, kw_only=True)
class Benchmark:
    """For a way of training, each figure is a mean over seeds, with a bootstrap interval."""

    benchmark: str
    """The protocol's version, or `"trial"` if `scale` is below 1."""
    scale: float
    task: str
    game: str
    rules: Row
    name: str
    """Of the agent, or of the way of training."""
    exact: bool
    gain: float
    """What the best response wins a game. Less is better."""
    interval: list[float]
    panel: dict[str, Row]
    """For each opponent, the `mean_return` against it and its `interval`."""
    panel_return: float
    panel_interval: list[float]
    curve: list[Row]
    """The `gain` against `steps`: the attack's for an agent, and the runs' own for training."""
    attack: Row | None = None
    checkpoint: Row | None = None
    training: Row | None = None
    runs: list[Row] | None = None
    """For a way of training, the score of each seed at each snapshot."""
    protocol_checksum: str
    versions: dict[str, str]

    @property
    def title(self) -> str:
        if self.benchmark == TRIAL:
            return f"{self.task}, a trial at scale {self.scale:g}, not the benchmark v1"
        return f"{self.task}, benchmark {self.benchmark}"

    @property
    def gain_label(self) -> str:
        return "the exact best response's gain" if self.exact else "the exploiter's gain"

    @property
    def last_runs(self) -> list[Row]:
        """For a way of training, each seed's score at the end."""
        return [row for row in self.runs or () if row["steps"] == self.curve[-1]["steps"]]

    def table(self) -> list[tuple[str, str, str]]:
        """Each figure's name, value and 95% interval, as text."""
        is_certain = self.exact and not self.training
        return [
            _line(self.gain_label, self.gain, None if is_certain else self.interval),
            _line("return against the panel", self.panel_return, self.panel_interval),
            *(
                _line(f"return against {opponent}", match["mean_return"], match["interval"])
                for opponent, match in self.panel.items()
            ),
        ]

    def cautions(self) -> list[str]:
        """What a reader should know of the attacks behind `gain`."""
        last = self.last_runs
        attacks = list(filter(None, [self.attack, *(row["attack"] for row in last)]))
        counts = {
            "found no clear gain, which does not prove that there is none": sum(
                attack["failed"] for attack in attacks
            ),
            "had not levelled off, so a longer one may find more": sum(
                attack["start"] in attack["still_rising"] for attack in attacks
            ),
        }
        return [
            f"{f'{count} of the {len(attacks)} last attacks' if last else 'The attack'} {what}."
            for what, count in counts.items()
            if count
        ]

    def to_latex(self) -> str:
        """For the package booktabs."""
        rows = [re.sub(r"[+-][\d.]+", r"$\g<0>$", " & ".join(row)) + r" \\" for row in self.table()]
        header = rf"{self.title} & value & 95\% interval \\"
        lines = [r"\begin{tabular}{lrr}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def to_json(self) -> str:
        return to_json("benchmark", vars(self))


def load_benchmark(path: str | os.PathLike[str]) -> Benchmark:
    """Read what `--json` printed, or a finished benchmark's folder."""
    keys = [field.name for field in dataclasses.fields(Benchmark)]
    return Benchmark(**read_json(path_of_results(path), "benchmark", keys))


def require_comparable(results: Sequence[Benchmark]) -> None:
    if len({(each.protocol_checksum, each.training is None) for each in results}) != 1:
        raise ValueError(
            "give results of one task and version, and either of agents or of ways of training"
        )


def _line(name: str, value: float, interval: Any) -> tuple[str, str, str]:
    return name, f"{value:+z.3f}", "{:+z.3f} to {:+z.3f}".format(*interval) if interval else ""
