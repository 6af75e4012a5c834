"""The reaper: a script that kills process groups and removes folders once the gate has ended.

Each line of its input is `[process group or folder, whether it exists]`. When the input ends, it
cleans up those that still exist. It runs without site-packages and cannot import `gate`.
"""

import contextlib
import json
import os
import shutil
import signal
import sys


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _reap() -> None:
    items: dict[int | str, bool] = {}
    for line in sys.stdin:
        item, exists = json.loads(line)
        items[item] = exists
    left = [item for item, exists in items.items() if exists]
    for group in left:
        if isinstance(group, int):
            kill_group(group)
    for folder in left:
        if isinstance(folder, str):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap()
