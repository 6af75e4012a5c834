"""Cleans up after the gate, however it dies.

Run as a script, this file waits for the end of its standard input, which the kernel closes even
when the gate is killed outright. It then ends the process groups and removes the folders that
were announced to it and not withdrawn.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

_lock = threading.Lock()
_reaper: "subprocess.Popen[bytes] | None" = None


def announce(item: int | str, alive: bool) -> None:
    """Tell the reaper that a process group or a folder has come or gone."""
    global _reaper
    with _lock:
        if _reaper is None:
            _reaper = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                bufsize=0,
                start_new_session=True,
            )
        assert _reaper.stdin
        with contextlib.suppress(BrokenPipeError):
            _reaper.stdin.write(json.dumps([item, alive]).encode() + b"\n")


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder that does not outlive the gate."""
    with tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as folder:
        announce(folder, True)
        yield Path(folder).resolve()
    announce(folder, False)


def _reap() -> None:
    items: dict[int | str, bool] = {}
    for line in sys.stdin:
        item, alive = json.loads(line)
        items[item] = alive
    left = [item for item, alive in items.items() if alive]
    for group in left:
        if isinstance(group, int):
            kill_group(group)
    for folder in left:
        if isinstance(folder, str):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap()
