"""Git LFS pointers, which stand in a commit for files that are stored elsewhere."""

import hashlib
import re
from pathlib import Path

_VERSION = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(re.escape(_VERSION) + rb"(?:.*\n)*?oid sha256:([0-9a-f]{64})\n")
_LONGEST_POINTER = 1024


def pointer_to(file: Path) -> bytes:
    """Return the pointer that Git LFS would commit for this file."""
    with file.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    return _VERSION + f"oid sha256:{digest}\nsize {file.stat().st_size}\n".encode()


def pointed_at(file: Path) -> str | None:
    """Return the id of the content that this file points at, or None if it is no pointer."""
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        found = _POINTER.match(opened.read(_LONGEST_POINTER))
    return found[1].decode() if found else None
