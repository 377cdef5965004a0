"""The baselines' results, which ship with the package, and a table that ranks results."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path

from ...common.documents import printable
from ...evaluation.tournament.display import Section
from .protocol import Protocol
from .results import Benchmark, load_benchmark, require_comparable

BASELINES = {
    "plain-ppo": "PPO",
    "baseline-magnet": "PPO with a magnet",
    "baseline-nfsp": "NFSP",
    "baseline-rnad": "R-NaD",
    "baseline-league": "the league",
}
"""Each one's packaged config, and its name in tables and figures."""
PUBLISHED = Path(__file__).with_name("published")
"""`TASK/CONFIG.json` is the `results.json` of that config on that task."""


def load_baselines(task: str) -> list[Benchmark]:
    """The published results on one of `TASKS`. A task that has none yet gives an empty list."""
    folder = PUBLISHED / Protocol.of(task).task
    return [
        dataclasses.replace(load_benchmark(file), name=name)
        for config, name in BASELINES.items()
        if (file := folder / f"{config}.json").exists()
    ]


def leaderboard(*results: Benchmark) -> str:
    """Results of one task as a Markdown table, with the least exploitable first."""
    escaped = [dataclasses.replace(each, name=_as_markdown(each.name)) for each in results]
    table = standings(escaped)
    rows = [table.header, ["---"] * len(table.header), *table.rows]
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{text}\n{overlaps(escaped)}\n" if results[0].training and results[1:] else text


def baselines_beside(result: Benchmark) -> list[Benchmark]:
    """Those that it can be compared with: none for an agent, or for a trial."""
    baselines = load_baselines(result.task) if result.training else []
    return [each for each in baselines if each.protocol_checksum == result.protocol_checksum]


def standings(results: Sequence[Benchmark]) -> Section:
    require_comparable(results)
    rows = []
    for result in sorted(results, key=lambda each: each.gain):
        (_, *gain), (_, *panel) = result.table()[:2]
        rows.append([result.name, *gain, *panel])
    header = ["", "gain", "95% interval", "against the panel", "95% interval"]
    return Section("", "", header, rows)


def overlaps(results: Sequence[Benchmark]) -> str:
    """In words: whether these ways of training differ by more than their seeds do."""
    gains = [
        (result.name, [run["gain"] for run in result.last_runs])
        for result in sorted(results, key=lambda each: each.gain)
    ]
    unclear = [
        f"{better} and {worse}"
        for (better, low), (worse, high) in itertools.combinations(gains, 2)
        if max(low) >= min(high)
    ]
    clear = "every seed of the higher row gives up less than every seed of the lower"
    if not unclear:
        return f"In each pair of rows, {clear}."
    others = f" In each other pair, {clear}." * (len(unclear) < math.comb(len(gains), 2))
    return f"The seeds' gains overlap for {'; '.join(unclear)}.{others}"


def _as_markdown(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(name))
