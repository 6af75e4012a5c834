"""A disk cache of model answers, for local work. An unusable entry counts as a miss."""

import hashlib
import json
import threading
from pathlib import Path

from gate.process.files import write_atomically

_VERSION = 1


class RequestCache:
    """Stores each response's body in a file named by a hash of the whole request."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Two cases can make the same request at once, and would write the same temporary file.
        self._writing = threading.Lock()

    def entry(self, url: str, request: bytes, salt: int) -> Path:
        name = hashlib.sha256(f"{url}\n{salt}\n".encode() + request).hexdigest()
        return self._folder / name[:2] / f"{name}.json"

    def read(self, entry: Path) -> bytes | None:
        """Return the cached response body, or None."""
        try:
            stored = json.loads(entry.read_bytes())
            if stored["version"] == _VERSION:
                return str(stored["body"]).encode()
        except (OSError, ValueError, LookupError, TypeError):
            pass
        return None

    def write(self, entry: Path, body: bytes) -> None:
        stored = {"version": _VERSION, "body": body.decode(errors="replace")}
        with self._writing:
            write_atomically(entry, json.dumps(stored), durable=False)
