"""Progress on standard error: a bar on a terminal, and a few plain lines anywhere else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

ProgressCallback = Callable[[int, int], None]

_SECONDS_BETWEEN_LINES = 10


def progress() -> AbstractContextManager[ProgressCallback]:
    """Return a context manager that gives a callback for the trials done and requested so far."""
    return _bar() if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else _lines()


@contextmanager
def _bar() -> Iterator[ProgressCallback]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Trials", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, asked: bar.update(task, completed=done, total=asked)


@contextmanager
def _lines() -> Iterator[ProgressCallback]:
    due, pause = 0.0, float(_SECONDS_BETWEEN_LINES)

    def report(done: int, asked: int) -> None:
        nonlocal due, pause
        if (now := time.monotonic()) >= due:
            # The pauses lengthen, so that a run of hours does not flood the log either.
            due, pause = now + pause, min(pause * 1.5, 300)
            print(f"Trials: {done:,} of {asked:,} done", file=sys.stderr)

    yield report
