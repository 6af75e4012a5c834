"""Reading and writing `baselines/baseline.json`: sorted, with one case a line."""

import json
import os
from pathlib import Path
from typing import Any

from gate.errors import Location
from gate.records.baseline import Baseline
from gate.store.versioned import StoredFormat

BASELINE_FILE = "baselines/baseline.json"

_FORMAT = StoredFormat(
    Baseline,
    "broken-baseline",
    "the gate writes this file: restore it from git, or delete it and run `gate baseline`",
    newest=2,
    unique_keys=True,
)


def read_baseline(root: Path) -> Baseline | None:
    """Return the baseline of the gate in the folder `root`, or None if it has none."""
    file = root / BASELINE_FILE
    return _FORMAT.read(file, BASELINE_FILE) if os.path.lexists(file) else None


def parse_baseline(data: bytes) -> Baseline:
    return _FORMAT.parse(data, Location(BASELINE_FILE))


def render_baseline(baseline: Baseline) -> str:
    """Return the file's text. Equal baselines give equal bytes."""
    head = baseline.model_dump(mode="json", exclude={"cases"}, exclude_none=True)
    head["version"] = _version_of(baseline)
    lines = [f"  {_json(key)}: {_json(value)}," for key, value in head.items()]
    cases = sorted(baseline.cases.items())
    rows = ",\n".join(f"    {_json(case)}: {_json(entry.data())}" for case, entry in cases)
    return "\n".join(["{", *lines, '  "cases": {', rows, "  }", "}", ""])


def _version_of(baseline: Baseline) -> int:
    """Return the oldest format version that can hold it. Version 2 adds records of drift."""
    drifted = baseline.drifted_rate is not None or any(e.drifted for e in baseline.cases.values())
    return 2 if drifted else 1


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
