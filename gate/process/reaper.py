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


def register(item: int | str) -> None:
    """Have the reaper kill this process group, or remove this folder, when the gate ends."""
    _tell_reaper(item, exists=True)


def unregister(item: int | str) -> None:
    """Tell the reaper that the gate has cleaned up this process group or folder itself."""
    _tell_reaper(item, exists=False)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private temporary folder, which is removed even if the gate is killed."""
    with tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as folder:
        register(folder)
        yield Path(folder).resolve()
    unregister(folder)


def _tell_reaper(item: int | str, *, exists: bool) -> None:
    global _reaper
    with _lock:
        if _reaper is None:
            env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
            _reaper = CleanupProcess(["-I", "-S", reaper_script.__file__], env)
        _reaper.send([item, exists])
