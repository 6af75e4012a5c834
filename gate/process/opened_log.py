"""The scratch file to which every Python worker appends the paths that it opens."""

import contextlib
import json
import shutil
import tempfile
import threading
from pathlib import Path

from gate.process.reaper import register
from gate.records.baseline import Reader

_AGENTS = Path(__file__).parents[1] / "agents"


class OpenedLog:
    """One JSON line for each path that a worker has opened: who opened it, and the path."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._read_to = 0
        self._lock = threading.Lock()

    def worker_arguments(self, script: Path) -> list[str]:
        """Return the file, and the reader that a worker which runs `script` is in it."""
        with self._lock:
            if self._folder is None:
                self._folder = tempfile.mkdtemp(prefix="gate-")
                register(self._folder)
        reader: Reader = "agent" if script.is_relative_to(_AGENTS) else "suite"
        return [f"{self._folder}/opened.jsonl", reader]

    def take(self) -> set[tuple[Reader, str]]:
        """Return what has been logged since the last call. Paths are absolute."""
        if self._folder is None:
            return set()
        data = b""
        with contextlib.suppress(OSError), Path(self._folder, "opened.jsonl").open("rb") as file:
            file.seek(self._read_to)
            data = file.read()
        lines = data[: data.rfind(b"\n") + 1]
        self._read_to += len(lines)
        found: set[tuple[Reader, str]] = set()
        for line in set(lines.splitlines()):
            with contextlib.suppress(ValueError, TypeError):
                reader, path = json.loads(line)
                found.add(("agent" if reader == "agent" else "suite", str(path)))
        return found

    def remove(self) -> None:
        """Delete the file once its workers have ended. A later worker starts a new one."""
        with self._lock:
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)
            self._folder, self._read_to = None, 0


OPENED_LOG = OpenedLog()
