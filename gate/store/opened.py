"""`opened.json`: the repository's files that a run's trials have opened, for resuming that run."""

import json
from pathlib import Path

from gate.process.files import write_atomically
from gate.records.baseline import OpenedPaths
from gate.store.trial_log import writing_to

OPENED = "opened.json"


def read_opened(out: Path) -> OpenedPaths:
    """Return what the last run in `out` opened."""
    try:
        return {path: dict(by) for path, by in json.loads((out / OPENED).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def write_opened(out: Path, opened: OpenedPaths) -> None:
    if opened:
        write_atomically(out / OPENED, json.dumps(opened, sort_keys=True) + "\n", durable=False)
    else:
        with writing_to(out):
            (out / OPENED).unlink(missing_ok=True)
