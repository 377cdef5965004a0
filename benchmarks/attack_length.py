"""Whether the benchmark's attack finds most of what one ten times as long does."""

import argparse
from pathlib import Path

from ablations import shown

from jugurk.common.progress import progress_bar
from jugurk.training.benchmark import TASKS
from jugurk.training.benchmark.protocol import Protocol
from jugurk.training.exploiters.attack import Attack
from jugurk.training.machine.side_by_side import Supervisor, Workers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[task for task in TASKS if Protocol.of(task).attack])
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="the work, which a rerun resumes")
    parser.add_argument("--scale", type=float, default=1.0, help="below 1, shorten both attacks")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    protocol = Protocol.of(arguments.task, arguments.scale)
    settings, workers = protocol.attack["settings"], Workers(count=arguments.workers)
    budgets = settings["steps"], 10 * settings["steps"]
    print("| agent | {:,} steps | {:,} steps | share |\n| --- | --- | --- | --- |".format(*budgets))
    for number, agent in enumerate(arguments.agents):
        found = []
        for steps in budgets:
            longer = protocol.attack | {"settings": settings | {"steps": steps}}
            attack = Attack(agent, protocol.rules, **longer)
            folder = arguments.out.absolute() / f"agent-{number}" / str(steps)
            with progress_bar(f"{agent}, {steps:,} steps") as report:
                found += [attack.run(folder, Supervisor(report), workers, True, explains=False)]
        short, long = found
        cells = [shown(each.gain, each.interval) for each in found]
        share = "-" if long.failed else f"{short.gain / long.gain:.0%}"
        print(f"| `{agent}` | {' | '.join(cells)} | {share} |", flush=True)


if __name__ == "__main__":
    main()
