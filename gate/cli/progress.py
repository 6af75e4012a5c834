"""Progress on standard error: a bar on a terminal, and a few plain lines in any log."""

import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stderr
from typing import TextIO, cast

ProgressCallback = Callable[[int, int], None]

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_DRAWINGS = 0.2
_BAR = "Trials |{bar}| {n_fmt}/{total_fmt} {elapsed}"
_CLEAR_LINE = "\r\x1b[K"


def progress() -> AbstractContextManager[ProgressCallback]:
    """Return a context manager that gives a callback for the trials done and requested so far."""
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    is_verbose = logging.getLogger("gate").isEnabledFor(logging.DEBUG)
    return _bar() if is_terminal and not is_verbose else _lines()


@contextmanager
def _bar() -> Iterator[ProgressCallback]:
    from tqdm import tqdm
    from tqdm.contrib import DummyTqdmFile

    tqdm.set_lock(threading.RLock())  # The default is a semaphore, which a quick exit leaks.
    columns, rows = shutil.get_terminal_size()  # tqdm draws nothing where a terminal has no size.
    bar = tqdm(total=0, bar_format=_BAR, leave=False, ncols=min(columns - 1, 70), nrows=rows)
    ended = threading.Event()

    def draw() -> None:
        while not ended.wait(_SECONDS_BETWEEN_DRAWINGS):
            bar.refresh()

    def report(done: int, asked: int) -> None:
        bar.n, bar.total = done, asked

    above_the_bar = cast("TextIO", DummyTqdmFile(sys.stderr))
    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        with redirect_stderr(above_the_bar):
            yield report
    finally:
        ended.set()
        drawing.join()
        bar.refresh()
        bar.close()
        print(_CLEAR_LINE, end="", file=sys.stderr)  # The terminal may have added "^C".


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
