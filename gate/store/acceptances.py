"""Reading and writing the files in `acceptances/`."""

import json
from pathlib import Path
from typing import Any

from gate.errors import Location
from gate.process.files import write_atomically
from gate.records.acceptance import Acceptance
from gate.store.versioned import StoredFormat
from gate.syntax.trees import digest

_FOLDER = "acceptances"
_FORMAT = StoredFormat(
    Acceptance, "bad-acceptance", "delete it, and write it again with `gate accept`", newest=2
)


def read_acceptances(root: Path) -> list[Acceptance]:
    """Return all of a gate's acceptances, expired ones too. Raises `InputError`."""
    return [read_acceptance(file) for file in sorted((root / _FOLDER).glob("*.json"))]


def read_acceptance(file: Path) -> Acceptance:
    name = f"{_FOLDER}/{file.name}"
    if file.is_symlink():
        raise _FORMAT.error("it is a symbolic link", Location(name))
    return _FORMAT.read(file, name)


def write_acceptance(root: Path, acceptance: Acceptance) -> Path:
    """Write it to a file of its own, so that two pull requests never conflict. Return the file."""
    file = root / _FOLDER / f"{acceptance.date}-{digest(_data(acceptance), 6)}.json"
    write_atomically(file, render_acceptance(acceptance))
    return file


def render_acceptance(acceptance: Acceptance) -> str:
    return json.dumps(_data(acceptance), indent=2, ensure_ascii=False) + "\n"


def _data(acceptance: Acceptance) -> dict[str, Any]:
    # Format version 2 adds `seen`, so a file without it can still be read by release 1.0.0.
    version = 2 if any(item.seen for item in acceptance.findings) else 1
    return {"version": version, **acceptance.data()}
