"""The running totals of a tournament's sittings, saved after every part if there is a folder."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...common.documents import read_json, to_json
from ...common.files import write_atomically
from ..behaviour import BEHAVIOUR
from ..matches import Sitting
from ..outcomes import GROUPS
from ..totals import Totals

VERSION = 2


class Ledger:
    """`plan` goes into each file's checksum, so that another tournament's file is refused."""

    def __init__(
        self, sittings: Sequence[Sitting], folder: Path | None, plan: Mapping[str, Any]
    ) -> None:
        self.sittings = sittings
        self._folder = folder and folder / "progress"
        self._identity = [plan[key] for key in ("game", "agents", "games", "seed")]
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
            saved = {"deals": self._deals[index], "totals": _as_lists(vars(self._totals[index]))}
            saved["checksum"] = self._checksum(index, saved)
            content = to_json("progress", saved, VERSION, indent=None)
            write_atomically(self._folder / f"{index}.json", content)

    def finished(self, index: int) -> Totals | None:
        return self._totals[index] if self._deals[index] == self.sittings[index].deals else None

    def _checksum(self, index: int, saved: Mapping[str, Any]) -> str:
        content = json.dumps([self._identity, index, saved["deals"], saved["totals"]])
        return f"{zlib.crc32(content.encode()):08x}"

    def _load(self, index: int, path: Path) -> None:
        if not path.exists():
            return
        saved = read_json(path, "progress", ["version", "deals", "totals"], VERSION, checksum=None)
        try:
            if saved["version"] == 1:
                self._totals[index] = _from_first_version(saved, self.sittings[index])
            elif saved["checksum"] == self._checksum(index, saved):
                self._totals[index] = Totals(**_as_arrays(saved["totals"]))
            else:
                raise ValueError("it does not match its checksum")
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"{path} has been changed or is from another tournament ({error}); "
                "delete it to play that pairing again"
            ) from error
        self._deals[index] = saved["deals"]


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_lists(each) for name, each in value.items()}
    return value.tolist()


def _as_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_arrays(each) for name, each in value.items()}
    return np.array(value)


def _from_first_version(saved: Mapping[str, Any], sitting: Sitting) -> Totals:
    """It has no checksum, so its sums are checked against each other."""
    deals, sums, behaviour = (
        saved["deals"],
        _as_arrays(saved["totals"]),
        BEHAVIOUR[sitting.rules.game],
    )
    names = behaviour.counts(behaviour.rates.keys() - behaviour.later_rates)
    agents, players = len(sitting.agents), sitting.rules.players
    widths = {
        "returns": players,
        "counts": len(names),
        "group_points": GROUPS,
        "group_deals": GROUPS,
    }
    for name, array in sums.items():
        shape = (agents, widths[name]) if name in widths else (2 if name == "length" else agents,)
        if array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f"its {name} are not {' by '.join(map(str, shape))} numbers")
    games, totals = sums["deals"] * players, sums["returns"].sum(axis=1)
    points, counts = sums["group_points"].sum(axis=1), sums.pop("counts")
    slack = 1e-6 * games
    checks = [
        type(deals) is int and 0 < deals <= sitting.deals,
        deals % sitting.part_size == 0 or deals == sitting.deals,
        sums["length"][1] == deals * players,
        sums["group_deals"].sum(axis=1) == sums["deals"],
        sums["deals"] <= deals if sitting.mixed else sums["deals"] == deals,
        counts >= 0,
        (sums["wins"] >= 0) & (sums["wins"] <= points + slack) & (points <= games + slack),
        np.square(totals) <= (sums["deal_squares"] + slack) * games * players,
        sums["deal_squares"] * players <= sums["game_squares"] + slack,
    ]
    if not sitting.mixed:
        seats = np.array([1, players - 1])
        checks.append(abs(points @ seats - games[0]) <= slack[0])
        # Only a game that states its range is known to sum to zero.
        checks.append(not sitting.rules.largest_return() or abs(totals @ seats) <= slack[0])
    if not all(np.all(check) for check in checks):
        raise ValueError("its sums do not agree")
    return Totals(
        **sums,
        largest=np.sqrt(sums["game_squares"] / np.maximum(games, 1)).max()[None],
        counts={name: counts[:, column, None] for column, name in enumerate(names)},
        own_counts={},
    )
