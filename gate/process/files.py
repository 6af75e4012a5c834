"""Writing a file so that a reader, or a crash, meets the old one or the new one whole."""

import os
from pathlib import Path

from gate.errors import Unmeasured


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replace `path`. `durable` also survives a power cut, which a report has no need to."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise Unmeasured(f"could not write {path}: {error.strerror}") from error
