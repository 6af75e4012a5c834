"""Writing files atomically, so that neither a reader nor a crash ever finds half of one."""

import os
from pathlib import Path

from gate.errors import Unmeasured


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replace `path`. With `durable`, sync the data to disk first; reports do not need that."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if temporary.exists():
            temporary.unlink()
        raise Unmeasured(f"could not write {path}: {error.strerror}") from error
