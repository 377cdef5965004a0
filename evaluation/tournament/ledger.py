"""The running totals of a tournament's matches, which are saved as they grow."""

import dataclasses
import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.documents import read_json, to_json
from ...common.files import write_atomically
from ..behaviour import BEHAVIOUR
from ..matches import MatchPlan
from ..outcomes import GROUPS, Outcomes
from ..scoring import Hooks
from ..totals import Totals

VERSION = 3
# Version 1 kept its counts without their names. They are those of these rates, in both games.
_RATES_OF_VERSION_1 = (
    "honest lies several caught calls jug_calls right_calls truncated "
    "last_card ace_or_king rounds_lost penalty_points agurk"
)


class Tally(NamedTuple):
    """The totals of a match's first `deals`, which were played in series of this length."""

    deals: int
    series: int
    totals: Totals

    def after(self, earlier: "Tally | None") -> "Tally":
        if earlier is None:
            return self
        return Tally(earlier.deals + self.deals, self.series, earlier.totals + self.totals)


class _TallyFile(NamedTuple):
    path: Path
    identity: list[Any]
    """It goes into the checksum, so that another match's file is refused."""

    def save(self, tally: Tally, durable: bool) -> None:
        saved = tally._asdict() | {"totals": _as_lists(vars(tally.totals))}
        saved["checksum"] = self._checksum(saved)
        write_atomically(self.path, to_json("progress", saved, VERSION, indent=None), durable)

    def load(self, plan: MatchPlan) -> Tally | None:
        if not self.path.exists():
            return None
        keys = ["version", "deals", "totals"]
        saved = read_json(self.path, "progress", keys, VERSION, checksum=None, series=plan.series)
        try:
            if saved["version"] == 1:
                return Tally(saved["deals"], 1, _from_first_version(saved, plan))
            if saved["checksum"] != self._checksum(saved, saved["version"]):
                raise ValueError("it does not match its checksum")
            return Tally(saved["deals"], saved["series"], Totals(**_as_arrays(saved["totals"])))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"{self.path} has been changed or is from another tournament ({error}); "
                "delete it to play those games again"
            ) from error

    def _checksum(self, saved: Mapping[str, Any], version: int = VERSION) -> str:
        keys = ("deals", "totals") if version == 2 else ("deals", "totals", "series")
        content = json.dumps([*self.identity, *(saved[key] for key in keys)])
        return f"{zlib.crc32(content.encode()):08x}"


class Part(NamedTuple):
    """A job for a worker. Whoever plays it saves it as it goes, so no way of stopping loses it."""

    match: int
    plan: MatchPlan
    file: _TallyFile | None

    def play(
        self,
        on_games: Callable[[int], object] = lambda _: None,
        stop: Callable[[], object] = lambda: False,
    ) -> tuple[Tally | None, str]:
        """Its tally, which is short if it was stopped, and the first failure that was excused."""
        plan = self.plan
        earlier = self.file.load(plan) if self.file else None
        earlier = earlier if earlier and earlier.series == plan.series else None
        done = earlier.deals if earlier else 0
        on_games(done * plan.rules.players)
        if done == plan.deals:
            return earlier, ""

        def save(outcomes: Outcomes) -> Tally | None:
            if not (deals := len(outcomes.schedule.deals)):
                return earlier
            tally = Tally(deals, plan.series, Totals.of(outcomes)).after(earlier)
            # A Ray worker on another machine may not have the folder.
            if self.file and self.file.path.parent.is_dir():
                self.file.save(tally, durable=False)
            return tally

        outcomes = plan.play(Hooks(on_games, save=save if self.file else None, stop=stop), done)
        tally = save(outcomes)
        if outcomes.failure:
            raise outcomes.failure
        return tally, outcomes.excused


class Ledger:
    def __init__(
        self, plans: Sequence[MatchPlan], folder: Path | None, heading: Mapping[str, Any]
    ) -> None:
        self._folder = folder and folder.absolute() / "progress"
        self._identity = [heading[key] for key in ("game", "agents", "games", "seed")]
        if self._folder:
            self._folder.mkdir(exist_ok=True)
        self._tallies = [
            file.load(plan) if (file := self._file(match)) else None
            for match, plan in enumerate(plans)
        ]
        self.plans = list(map(_as_begun, plans, self._tallies))

    def unplayed(self) -> Iterator[Part]:
        for match, (plan, tally) in enumerate(zip(self.plans, list(self._tallies), strict=True)):
            for part in plan.parts():
                if not tally or part.first_deal >= tally.deals:
                    yield Part(match, part, self._file(match, part.first_deal))

    def enter(self, part: Part, tally: Tally) -> None:
        """Whole parts must come in order, which also makes the sums the same on every engine."""
        self._tallies[part.match] = tally = tally.after(self._tallies[part.match])
        if (file := self._file(part.match)) and part.file:
            file.save(tally, durable=True)
            part.file.path.unlink(missing_ok=True)

    def finished(self, match: int) -> Tally | None:
        tally = self._tallies[match]
        return tally if tally and tally.deals == self.plans[match].deals else None

    def _file(self, match: int, first_deal: int | None = None) -> _TallyFile | None:
        """A match's or, with `first_deal`, one of its parts'."""
        place = [match] if first_deal is None else [match, first_deal]
        name = f"{'-from-'.join(map(str, place))}.json"
        return _TallyFile(self._folder / name, [self._identity, *place]) if self._folder else None


def _as_begun(plan: MatchPlan, tally: Tally | None) -> MatchPlan:
    """Sums over series cannot be added to sums over deals, so a match goes on as it began."""
    wanted = plan.without_idle_series()
    if tally and tally.series < wanted.series:
        raise ValueError(
            "cannot resume: an agent now remembers across a series, and did not before"
        )
    return dataclasses.replace(plan, series=tally.series) if tally else wanted


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_lists(each) for name, each in value.items()}
    return value.tolist()


def _as_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_arrays(each) for name, each in value.items()}
    return np.array(value)


def _from_first_version(saved: Mapping[str, Any], plan: MatchPlan) -> Totals:
    """It has no checksum, so its sums are checked against each other."""
    deals, sums, behaviour = (
        saved["deals"],
        _as_arrays(saved["totals"]),
        BEHAVIOUR[plan.rules.game],
    )
    names = behaviour.counts(behaviour.rates.keys() & _RATES_OF_VERSION_1.split())
    agents, players = len(plan.agents), plan.rules.players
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
        type(deals) is int and 0 < deals <= plan.deals,
        deals % plan.part_size == 0 or deals == plan.deals,
        sums["length"][1] == deals * players,
        sums["group_deals"].sum(axis=1) == sums["deals"],
        sums["deals"] <= deals if plan.mixed else sums["deals"] == deals,
        counts >= 0,
        (sums["wins"] >= 0) & (sums["wins"] <= points + slack) & (points <= games + slack),
        np.square(totals) <= (sums["deal_squares"] + slack) * games * players,
        sums["deal_squares"] * players <= sums["game_squares"] + slack,
    ]
    if not plan.mixed:
        seats = np.array([1, players - 1])
        checks.append(abs(points @ seats - games[0]) <= slack[0])
        # Only a game that states its range is known to sum to zero.
        checks.append(not plan.rules.largest_return() or abs(totals @ seats) <= slack[0])
    if not all(np.all(check) for check in checks):
        raise ValueError("its sums do not agree")
    return Totals(
        **sums,
        largest=np.sqrt(sums["game_squares"] / np.maximum(games, 1)).max()[None],
        counts={name: counts[:, column, None] for column, name in enumerate(names)},
        own_counts={},
    )
