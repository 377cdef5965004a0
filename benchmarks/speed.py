"""Time the environments and the trainer beside their peers. docs/speed.md gives the method."""

import statistics
from typing import NamedTuple

import harness
from harness import Case, Row

DEFAULT_GROUPS = ("batch", "threads", "aec", "training")
GROUPS = (*DEFAULT_GROUPS, "native")
OPENSPIEL = "OpenSpiel `crazy_eights`", Case("environments:openspiel_crazy_eights")
PGX = "Pgx `leduc_holdem`", Case("environments:pgx_leduc")
PETTINGZOO = "PettingZoo `leduc_holdem`", Case("environments:pettingzoo_leduc")


class Cost(NamedTuple):
    group: str
    what: str
    case: Case
    figure: str
    most: float | None


def rows_for(game: str) -> list[Row]:
    name = game.title()
    one, two = (Case("environments:batch", (game, threads), threads) for threads in (1, 2))
    batch, threaded = f"{name} batch", f"{name} batch, two threads"
    writing = "only writing the observations", Case("environments:writing", (game,))
    plain = f"{name} training, plain networks", Case("trainers:ours", (game, "plain"))
    default = f"{name} training", Case("trainers:ours", (game, "default"))
    single, native = (Case("trainers:maskable_ppo", (game, kind)) for kind in ("single", "native"))
    bare = "only the networks' passes", Case("trainers:bare_networks", (game,))
    return [
        Row("batch", batch, one, *OPENSPIEL, 60),
        Row("batch", batch, one, *PGX, 8),
        Row("batch", batch, one, *writing, 0.4),
        Row("batch", f"{batch}, `step` alone", one, *writing, 0.4, "step_alone"),
        Row("threads", threaded, two, "one thread", one, 1.7),
        Row("threads", f"{threaded}, `step` alone", two, "one thread", one, 1.7, "step_alone"),
        Row("aec", f"{name} AEC", Case("environments:aec", (game,)), *PETTINGZOO, 15),
        Row("training", *plain, "MaskablePPO", single, 5),
        Row("native", *plain, "MaskablePPO on the native vector environment", native, None),
        Row("training", *default, *bare, 0.75),
    ]


def costs_for(game: str) -> list[Cost]:
    start_up, training = (
        Case("environments:start_up", (game,)),
        Case("trainers:ours", (game, "default")),
    )
    return [
        Cost("aec", f"{game.title()}: seconds to import and reset", start_up, "seconds", None),
        Cost("training", f"{game.title()}: peak GB in training", training, "gigabytes", 2),
    ]


def cost_cells(cost: Cost, results: harness.Results) -> list[str]:
    values = [run[cost.figure] for run in results[cost.case]]
    if cost.most is None:
        return [cost.what, harness.spread(values), "", ""]
    met = "yes" if statistics.median(values) < cost.most else "no"
    return [cost.what, harness.spread(values), f"under {cost.most}", met]


def main() -> None:
    parser = harness.command_line(__doc__, 0.5, "for one timing of play; four times that to train")
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=DEFAULT_GROUPS)
    arguments = parser.parse_args()
    games, groups = arguments.games, arguments.rows
    rows = [row for game in games for row in rows_for(game) if row.group in groups]
    costs = [cost for game in games for cost in costs_for(game) if cost.group in groups]
    cases = harness.cases_of(rows) + [cost.case for cost in costs]
    results = harness.measure_in_turn(cases, arguments.repeats, arguments.seconds)
    harness.print_ratios(rows, results)
    if costs:
        heads = ("what", "measured", "target", "met")
        harness.print_table(heads, (cost_cells(cost, results) for cost in costs))


if __name__ == "__main__":
    main()
