"""How exploitable the league is in two-player Jug, against the steps of whole runs.

Each agent's result goes into league_scale.json as soon as it is known, and the README's figure is
drawn from that file. Agents that the file already has are skipped.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from ablations import shown
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from jugurk.common.files import write_atomically
from jugurk.envs import jug
from jugurk.evaluation import play_match
from jugurk.training import exploit, train

RECORD = Path(__file__).with_suffix(".json")
PICTURE = Path(__file__).parents[1] / "docs/images/league-scale.png"
TRAINING_SEED, FRESH_SEED = 1, 2031
ATTACK_STEPS = 100_000_000
SHIPPED = "trained"
# Each run's config and steps. The shorter leagues keep the warm-up's share of the run.
NARROW: dict[str, dict[str, Any]] = {
    "league-18M": {"config": "league", "steps": 18_300_000, "league": {"warm_up": 1_500_000}},
    "league-55M": {"config": "league", "steps": 55_000_000, "league": {"warm_up": 4_500_000}},
    "league-183M": {"config": "league", "steps": 183_000_000},
}
WIDE: dict[str, dict[str, Any]] = {
    "league-wide-183M": {"config": "league-wide", "steps": 183_000_000},
    "league-long-550M": {"config": "league-long", "steps": 550_000_000},
}
LINES = {"a league of narrow networks": NARROW, "a league of wide networks": WIDE}
# `league-wide` without its width, to show which of its changes matter.
LESS_ENTROPY = {"config": "league-wide", "hidden": [64, 64], "critic_hidden": [64, 64]}
RUNS = NARROW | {"less-entropy-183M": LESS_ENTROPY} | WIDE


def measure(name: str, out: Path) -> dict[str, Any]:
    rules, agent = jug.Rules(), name
    if name in RUNS:
        settings = RUNS[name] | {"seed": TRAINING_SEED, "threads": 1}
        agent = train("jug", out / name, resume=True, **settings).folder
    match = play_match(agent, "heuristic", rules, 40_000, FRESH_SEED)
    attack = {"steps": ATTACK_STEPS, "games": 50_000, "seed": FRESH_SEED, "threads": 1}
    found = exploit(agent, rules, start="victim", **attack)
    return {
        "against_heuristic": shown(match.mean_return, match.interval),
        "gain": round(found.gain, 4),
        "interval": [round(end, 4) for end in found.interval],
        "curve": [round(point.gain, 3) for point in found.curve],
    }


def read_record() -> dict[str, Any]:
    return json.loads(RECORD.read_text("utf-8")) if RECORD.exists() else {}


def percent_won(gain: float) -> float:
    return 100 * (1 + gain) / 2


def draw(record: dict[str, Any]) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, runs in LINES.items():
        names = [name for name in runs if name in record]
        millions = [runs[name]["steps"] / 1e6 for name in names]
        percents = [percent_won(record[name]["gain"]) for name in names]
        axes.plot(millions, percents, "o-", label=label)
        for point in zip(millions, percents, strict=True):
            axes.annotate(f"{point[1]:.0f}%", point, xytext=(5, 5), textcoords="offset points")
    if SHIPPED in record:
        won = percent_won(record[SHIPPED]["gain"])
        axes.axhline(won, color="C2", linestyle="--", label="our best agent")
    axes.axhline(50, color="#888888", label="perfect play, 50%")
    axes.set_xscale("log")
    axes.set_xticks([20, 50, 100, 200, 500])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:.0f}%")
    axes.margins(x=0.08, y=0.08)
    axes.set_xlabel("million steps in the whole training run")
    axes.set_ylabel("games that the attacker wins")
    title = f"Two-player Jug, against an attacker trained for {ATTACK_STEPS // 10**6} million steps"
    axes.set_title(title, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(PICTURE, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*RUNS, SHIPPED], default=[*RUNS, SHIPPED])
    parser.add_argument("--out", type=Path, default=Path("runs/league-scale"))
    arguments = parser.parse_args()
    for name in arguments.only:
        if name not in read_record():
            result = measure(name, arguments.out)
            # Read again, because another copy of this script may have added to the file.
            write_atomically(RECORD, json.dumps(read_record() | {name: result}, indent=1) + "\n")
    record = read_record()
    draw(record)
    print("| agent | against `heuristic` | the exploiter's gain |\n| --- | --- | --- |")
    for name in sorted(record, key=[*RUNS, SHIPPED].index):
        result = record[name]
        gain = shown(result["gain"], result["interval"])
        print(f"| {name} | {result['against_heuristic']} | {gain} |")


if __name__ == "__main__":
    main()
