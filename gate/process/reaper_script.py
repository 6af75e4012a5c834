"""The reaper: a script that kills processes and removes folders once the gate has ended.

The first line of its input is the gate's tag. Each later one is `[process group or folder, whether
it exists, seconds of grace]`. When the input ends, it cleans up those that still exist, and kills
every process whose environment holds the tag. It runs without site-packages and cannot import
`gate`.

Processes that have left their group are found through /proc, and so only on Linux.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

TAG = "GATE_PROCESS_TAG"
_PROC = Path("/proc")


def kill_group(group: int) -> None:
    """Kill a process group, and those descendants of its leader that have left it."""
    family = []
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if os.getpgid(group) == group:
            family = _with_descendants([group])
    for target in (-group, *family):
        _signal(target, signal.SIGKILL)


def remove_folder(folder: str) -> bool:
    """Remove a folder, even with read-only or very deep ones inside. Return whether it is gone."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder) and not Path(folder).is_symlink():
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            with contextlib.suppress(OSError):
                subprocess.run([*command, folder], capture_output=True, check=False)
    return not os.path.lexists(folder)


def _signal(target: int, number: int) -> bool:
    """Signal a process, or a group if `target` is negative. Return whether it was there."""
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _with_descendants(processes: list[int]) -> list[int]:
    found = list(processes)
    for process in found:
        with contextlib.suppress(OSError):
            for thread in (_PROC / str(process) / "task").iterdir():
                found += map(int, _read(thread / "children").split())
    return found


def _read(file: Path) -> bytes:
    """Return a file of /proc, or nothing if its process has ended or belongs to another user."""
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _kill_tagged(tag: str) -> None:
    entry = f"{TAG}={tag}".encode()
    killed: set[int] = set()
    # One of them may start another between the search and the signal.
    while found := [
        int(folder.name)
        for folder in _PROC.glob("[0-9]*")
        if int(folder.name) not in killed and entry in _read(folder / "environ").split(b"\0")
    ]:
        for process in _with_descendants(found):
            _signal(process, signal.SIGKILL)
            killed.add(process)


def _reap() -> None:
    tag = json.loads(sys.stdin.readline())
    left: dict[int | str, float] = {}
    for line in sys.stdin:
        item, exists, grace = json.loads(line)
        left[item] = grace
        if not exists:
            del left[item]
    groups = sorted((grace, group) for group, grace in left.items() if isinstance(group, int))
    began = time.monotonic()
    for grace, group in groups:
        if grace:
            _signal(group, signal.SIGTERM)
    for grace, group in groups:
        while time.monotonic() < began + grace and _signal(group, 0):
            time.sleep(0.01)
        kill_group(group)
    _kill_tagged(tag)
    for folder in left:
        if isinstance(folder, str):
            remove_folder(folder)


if __name__ == "__main__":
    _reap()
