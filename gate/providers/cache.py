"""Answers kept on disk, for local work. An entry that cannot be used is simply asked for again."""

import hashlib
import json
import threading
from pathlib import Path

from gate.process.files import write_atomically

_VERSION = 1


class RequestCache:
    """One file for each request, named by a hash of all of it. It holds the answer alone."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Two cases can make the same request at once, and would write the same draft file.
        self._writing = threading.Lock()

    def entry(self, url: str, request: bytes, salt: int) -> Path:
        name = hashlib.sha256(f"{url}\n{salt}\n".encode() + request).hexdigest()
        return self._folder / name[:2] / f"{name}.json"

    def read(self, entry: Path) -> bytes | None:
        """The response's body, if it is kept."""
        try:
            kept = json.loads(entry.read_bytes())
            if kept["version"] == _VERSION:
                return str(kept["body"]).encode()
        except (OSError, ValueError, LookupError, TypeError):
            pass
        return None

    def write(self, entry: Path, body: bytes) -> None:
        kept = {"version": _VERSION, "body": body.decode(errors="replace")}
        with self._writing:
            write_atomically(entry, json.dumps(kept), durable=False)
