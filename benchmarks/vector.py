"""Time the native vector environment beside Gymnasium's SyncVectorEnv over the single one."""

import harness
from harness import Case, Row

TABLES = 1024


def row_for(game: str) -> Row:
    native, sync = (
        Case("environments:gymnasium_vector", (game, mode, TABLES))
        for mode in ("vector_entry_point", "sync")
    )
    what = f"{game.title()} `make_vec`, {TABLES:,} tables"
    return Row("vector", what, native, "`SyncVectorEnv`", sync, 20)


def main() -> None:
    arguments = harness.command_line(__doc__, 2.0, "for one timing").parse_args()
    rows = [row_for(game) for game in arguments.games]
    results = harness.measure_in_turn(harness.cases_of(rows), arguments.repeats, arguments.seconds)
    harness.print_ratios(rows, results)


if __name__ == "__main__":
    main()
