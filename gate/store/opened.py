"""`opened.json`: the repository's files that a run's trials have opened, for resuming that run."""

from pathlib import Path

from gate.errors import InputError
from gate.process.files import write_atomically
from gate.records.base import Record
from gate.records.baseline import OpenedPaths
from gate.store.trial_log import writing_to
from gate.store.versioned import StoredFormat

OPENED = "opened.json"


class OpenedManifest(Record):
    version: int = 1
    opened: OpenedPaths


_FORMAT = StoredFormat(OpenedManifest, "damaged-run", "run the command again")


def read_opened(out: Path) -> OpenedPaths:
    """Return what the last run in `out` opened."""
    try:
        return _FORMAT.read(out / OPENED, OPENED).opened
    except InputError:
        return {}


def write_opened(out: Path, opened: OpenedPaths) -> None:
    if opened:
        text = OpenedManifest(opened=opened).model_dump_json() + "\n"
        write_atomically(out / OPENED, text, durable=False)
    else:
        with writing_to(out):
            (out / OPENED).unlink(missing_ok=True)
