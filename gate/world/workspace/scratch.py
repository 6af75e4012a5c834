"""Temporary folders that are removed while the next trial runs, since that waits on the disk."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from gate.process.reaper import scratch_folder

_REMOVED_AT_ONCE = 8


class ScratchFolders:
    """A thread-safe source of folders. The reaper removes any that are left when the gate ends."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._removing = 0

    @contextlib.contextmanager
    def open(self) -> Iterator[Path]:
        stack = contextlib.ExitStack()
        try:
            yield stack.enter_context(scratch_folder())
        finally:
            with self._changed:
                self._changed.wait_for(lambda: self._removing < _REMOVED_AT_ONCE)
                self._removing += 1
            threading.Thread(target=self._remove, args=(stack,), daemon=True).start()

    def wait(self) -> None:
        """Return once every folder that is no longer in use has been removed."""
        with self._changed:
            self._changed.wait_for(lambda: not self._removing)

    def _remove(self, stack: contextlib.ExitStack) -> None:
        try:
            stack.close()
        finally:
            with self._changed:
                self._removing -= 1
                self._changed.notify_all()
