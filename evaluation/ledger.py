"""The running totals of a tournament's sittings, saved after every part if there is a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..common.documents import read_json, to_json
from ..common.files import write_atomically
from .matches import Sitting
from .totals import Totals


class Ledger:
    def __init__(self, sittings: Sequence[Sitting], folder: Path | None) -> None:
        self.sittings = sittings
        self._folder = folder and folder / "progress"
        self._deals = [0] * len(sittings)
        self._totals: dict[int, Totals] = {}
        if self._folder:
            self._folder.mkdir(exist_ok=True)
            for index in range(len(sittings)):
                self._load(index, self._folder / f"{index}.json")

    def unplayed(self) -> Iterator[tuple[int, Sitting]]:
        """The parts that are left, each with its sitting's index."""
        for index, sitting in enumerate(self.sittings):
            played = self._deals[index]
            yield from ((index, part) for part in sitting.parts() if part.first_deal >= played)

    def enter(self, index: int, part: Sitting, totals: Totals) -> None:
        """Parts must come in order, which also makes the sums the same on every engine."""
        self._totals[index] = self._totals[index] + totals if index in self._totals else totals
        self._deals[index] += part.deals
        if self._folder:
            sums = {name: array.tolist() for name, array in vars(self._totals[index]).items()}
            content = to_json("progress", {"deals": self._deals[index], "totals": sums})
            write_atomically(self._folder / f"{index}.json", content)

    def finished(self, index: int) -> Totals | None:
        return self._totals[index] if self._deals[index] == self.sittings[index].deals else None

    def _load(self, index: int, path: Path) -> None:
        if path.exists():
            saved = read_json(path, "progress", ["deals", "totals"])
            self._deals[index] = saved["deals"]
            sums = {name: np.array(values) for name, values in saved["totals"].items()}
            self._totals[index] = Totals(**sums)
