"""Time the environments and the trainer beside their peers. docs/speed.md gives the method."""

import harness
from environments import TABLES
from harness import Case, Row

GROUPS = ("batch", "threads", "aec", "vector", "training")
OPENSPIEL = "OpenSpiel `crazy_eights`", Case("environments:openspiel_crazy_eights")
PGX = "Pgx `leduc_holdem`", Case("environments:pgx_leduc")
PETTINGZOO = "PettingZoo `leduc_holdem`", Case("environments:pettingzoo_leduc")


def play_rows(game: str) -> list[Row]:
    def random_play(size: int, cores: int) -> Case:
        return Case("environments:random_batch", (game, size, "uint8", cores), cores)

    name = game.title()
    floats, remembering = (Case("environments:batch", (game, TABLES, n)) for n in (0, 32))
    released = harness.RELEASE, floats._replace(released=True)
    rows = [
        Row("batch", f"{name}, `uint8`", random_play(TABLES, 1), *OPENSPIEL),
        Row("batch", f"{name}, `uint8`", random_play(TABLES, 1), *PGX),
        Row("batch", f"{name}, `float32`", floats, *released),
        Row("batch", f"{name}, `history=32`", remembering, "no history", floats),
    ]
    for size in (TABLES, 10 * TABLES):
        what = f"{name}, `uint8`, two threads, {size:,} tables"
        rows.append(Row("threads", what, random_play(size, 2), "one thread", random_play(size, 1)))
    native, sync = (
        Case("environments:gymnasium_vector", (game, mode, 1024))
        for mode in ("vector_entry_point", "sync")
    )
    return [
        *rows,
        Row("aec", f"{name} AEC", Case("environments:aec", (game,)), *PETTINGZOO),
        Row("vector", f"{name} `make_vec`", native, "`SyncVectorEnv`", sync),
    ]


def training_rows(game: str) -> list[Row]:
    name = f"{game.title()} training"
    one, two = (Case("trainers:ours", (game, "default", cores), cores) for cores in (1, 2))
    plain = f"{name}, plain networks", Case("trainers:ours", (game, "plain", 1))
    return [
        Row("training", name, one, harness.RELEASE, one._replace(released=True)),
        Row("training", f"{name}, two threads", two, "one thread", one),
        Row("training", *plain, "MaskablePPO", Case("trainers:maskable_ppo", (game,))),
    ]


def memory_cells(game: str, results: harness.Results) -> list[str]:
    """The peak memory of the default training, which `training_rows` has already run."""
    peaks = [run["gigabytes"] for run in results[Case("trainers:ours", (game, "default", 1))]]
    what = f"{game.title()}: peak GB in training"
    return [what, harness.spread(peaks)]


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
        heads = ("what", "measured")
        harness.print_table(heads, (memory_cells(game, results) for game in games))


if __name__ == "__main__":
    main()
