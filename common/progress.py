"""A progress bar on standard error."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Report: TypeAlias = Callable[[float, str], None]


@contextlib.contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Report]:
    """Gives a function to call with the share that is done and a line of status."""
    columns = (
        TextColumn(title, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.description}", markup=False),
    )
    console = Console(stderr=True, quiet=not shown)
    with Progress(*columns, console=console, disable=not shown, refresh_per_second=2) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, status: bar.update(task, completed=share, description=status)
