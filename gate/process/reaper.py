"""Registering process groups and folders with the reaper, so that none outlives the gate."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from gate.process import reaper_script
from gate.process.cleanup import CleanupProcess

_lock = threading.Lock()
_reaper: CleanupProcess | None = None
_tag = ""


def tagged(env: dict[str, str]) -> dict[str, str]:
    """Return `env` with a tag. Every process that inherits it is killed when the gate ends."""
    with _lock:
        _started()
    return env | {reaper_script.TAG: _tag}


def register(item: int | str, grace: float = 0) -> None:
    """Have the reaper kill this process group, or remove this folder, when the gate ends.

    With `grace`, the group's leader first gets SIGTERM, and that many seconds to exit.
    """
    _tell_reaper(item, exists=True, grace=grace)


def unregister(item: int | str) -> None:
    """Tell the reaper that the gate has cleaned up this process group or folder itself."""
    _tell_reaper(item, exists=False)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private temporary folder, which is removed even if the gate is killed."""
    folder = tempfile.mkdtemp(prefix="gate-")
    register(folder)
    try:
        yield Path(folder).resolve()
    finally:
        # If a process still writes to it, the reaper tries again once that has been killed.
        if reaper_script.remove_folder(folder):
            unregister(folder)


def _tell_reaper(item: int | str, *, exists: bool, grace: float = 0) -> None:
    with _lock:
        _started().send([item, exists, grace])


def _started() -> CleanupProcess:
    """Return the reaper, starting it on first use. The caller holds the lock."""
    global _reaper, _tag
    if _reaper is None:
        env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        _reaper = CleanupProcess(["-I", "-S", reaper_script.__file__], env)
        _tag = os.urandom(16).hex()
        _reaper.send(_tag)
    return _reaper
