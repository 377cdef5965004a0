"""Time the environments and the trainer beside their peers. docs/speed.md gives the method."""

import statistics

import harness
from environments import TABLES
from harness import Case, Row

GROUPS = ("batch", "threads", "aec", "training")
OPENSPIEL = [
    (f"OpenSpiel `crazy_eights`, `{call}`", Case("environments:openspiel_crazy_eights", (call,)))
    for call in ("observation_tensor", "make_observation")
]
PGX = "Pgx `leduc_holdem`", Case("environments:pgx_leduc")
PETTINGZOO = "PettingZoo `leduc_holdem`", Case("environments:pettingzoo_leduc")
MOST_GIGABYTES = 2


def play_rows(game: str) -> list[Row]:
    name = game.title()
    rows = []
    for size in (TABLES, 10 * TABLES):
        one, two = (Case("environments:batch", (game, size, cores), cores) for cores in (1, 2))
        batch, writing = f"{name}, {size:,} tables", Case("environments:writing", (game, size))
        if size == TABLES:
            rows += [Row("batch", batch, one, *peer, 60) for peer in OPENSPIEL]
            rows.append(Row("batch", batch, one, *PGX, 8))
        rows.append(Row("batch", batch, one, "only writing the observations", writing, 0.4))
        rows.append(Row("threads", f"{batch}, two threads", two, "one thread", one, 1.7))
    return [*rows, Row("aec", f"{name} AEC", Case("environments:aec", (game,)), *PETTINGZOO, 15)]


def training_rows(game: str) -> list[Row]:
    name = f"{game.title()} training"
    plain = f"{name}, plain networks", Case("trainers:ours", (game, "plain", "auto"))
    single, native = (Case("trainers:maskable_ppo", (game, kind)) for kind in ("single", "native"))
    rows = [
        Row("training", *plain, "MaskablePPO", single, 5),
        Row("training", *plain, "MaskablePPO on the native vector environment", native, None),
    ]
    for what, *how in (
        (name, "default", "auto"),
        (f"{name}, `float32`", "default", "float32"),
        (f"{name}, plain networks, `float32`", "plain", "float32"),
    ):
        ours, bare = (Case(f"trainers:{side}", (game, *how)) for side in ("ours", "bare_networks"))
        rows.append(Row("training", what, ours, "only the networks' passes", bare, 0.75))
    return rows


def memory_cells(game: str, results: harness.Results) -> list[str]:
    """The peak memory of the default training, which `training_rows` has already run."""
    peaks = [run["gigabytes"] for run in results[Case("trainers:ours", (game, "default", "auto"))]]
    met = "yes" if statistics.median(peaks) < MOST_GIGABYTES else "no"
    what = f"{game.title()}: peak GB in training"
    return [what, harness.spread(peaks), f"under {MOST_GIGABYTES}", met]


def main() -> None:
    parser = harness.command_line(__doc__, 0.5, "for one timing of play; four times that to train")
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=GROUPS)
    arguments = parser.parse_args()
    games, groups = arguments.games, arguments.rows
    rows = [
        row
        for game in games
        for row in play_rows(game) + training_rows(game)
        if row.group in groups
    ]
    results = harness.measure_in_turn(harness.cases_of(rows), arguments.repeats, arguments.seconds)
    harness.print_ratios(rows, results)
    if "training" in groups:
        heads = ("what", "measured", "target", "met")
        harness.print_table(heads, (memory_cells(game, results) for game in games))


if __name__ == "__main__":
    main()
