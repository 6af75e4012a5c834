"""Reading and writing `baselines/baseline.json`: sorted, one case a line, and made to be merged."""

import json
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from gate.errors import InputError, Location
from gate.process.files import write_atomically
from gate.records.baseline import Baseline
from gate.store.baseline_merge import merged_baseline
from gate.store.versioned import StoredFormat

BASELINE_FILE = "baselines/baseline.json"

_FORMAT = StoredFormat(
    Baseline,
    "broken-baseline",
    "after a merge, delete only the conflict markers, so that both sides' lines stay, and run "
    "`gate baseline`; otherwise restore the file from git",
    newest=2,
    unique_keys=True,
)
_ATTRIBUTES = """\
# Git keeps both branches' lines, and the gate takes the stricter of any that disagree.
baseline.json merge=union
"""
_LINE_WITHOUT_COMMA = re.compile(r'^    ("(?:[^"\\\n]|\\.)*"): \{"passes".*\}\r?$', re.MULTILINE)

CurrentFingerprints = Callable[[], Collection[str]]
"""Returns the fingerprints of the suite's cases. They decide between two lines for one case."""


def read_baseline(root: Path, current: CurrentFingerprints = tuple) -> Baseline | None:
    """Return the baseline of the gate in the folder `root`, or None if it has none."""
    data = _stored_bytes(root)
    return None if data is None else parse_baseline(data, current)


def parse_baseline(data: bytes, current: CurrentFingerprints = tuple) -> Baseline:
    """Return the baseline in a file, even if a merge has left two versions of some lines in it."""
    where = Location(BASELINE_FILE)
    try:
        baseline = _FORMAT.parse(data, where)
    except InputError:
        if (merged := merged_baseline(data, current)) is None:
            raise
        baseline = _FORMAT.parse(json.dumps(merged).encode(), where)
    if baseline.opened is None:
        return baseline
    return baseline.model_copy(update={"opened": {p: by for p, by in baseline.opened.items() if p}})


def updated_text(root: Path, baseline: Baseline) -> str | None:
    """Return the text that stores `baseline` in `root`, or None if the file there already does."""
    data = _stored_bytes(root) or b""
    try:
        _FORMAT.parse(data, Location(BASELINE_FILE))
        if parse_baseline(data) == baseline:
            return None
    except InputError:
        pass
    return render_baseline(baseline, data.decode(errors="replace"))


def write_baseline(file: Path, text: str) -> None:
    """Write the file, and beside it the rule by which git merges it, unless there is one."""
    write_atomically(file, text)
    if not os.path.lexists(attributes := file.with_name(".gitattributes")):
        write_atomically(attributes, _ATTRIBUTES)


def render_baseline(baseline: Baseline, previous: str = "") -> str:
    """Return the file's text, in which a new case or path changes no other line of `previous`."""
    head = baseline.model_dump(mode="json", exclude={"cases", "opened"}, exclude_none=True)
    head["version"] = _version_of(baseline)
    lines = [f"  {_json(key)}: {_json(value)}," for key, value in head.items()]
    if baseline.opened is not None:
        opened = sorted(baseline.opened.items())
        rows = [f"    {_json(path)}: {_json(dict(sorted(by.items())))}," for path, by in opened]
        # The empty path comes last, so that every other line has a comma.
        lines += ['  "opened": {', *rows, '    "": {}', "  },"]
    return "\n".join(["{", *lines, '  "cases": {', *_cases(baseline, previous), "  }", "}", ""])


def _cases(baseline: Baseline, previous: str) -> list[str]:
    """Return a line for each case.

    JSON has one comma fewer than lines. The line that had none keeps that role: those above it end
    with their comma, and those below it start with theirs.
    """
    ids = sorted(baseline.cases)
    if not ids:
        return []
    found = _LINE_WITHOUT_COMMA.search(previous)
    was = json.loads(found[1]) if found else ids[-1]
    bare = max((id_ for id_ in ids if id_ <= was), default=ids[0])
    rows = ((id_, f"{_json(id_)}: {_json(baseline.cases[id_].data())}") for id_ in ids)
    return [f"  , {row}" if id_ > bare else f"    {row}{',' * (id_ < bare)}" for id_, row in rows]


def _stored_bytes(root: Path) -> bytes | None:
    file = root / BASELINE_FILE
    return _FORMAT.read_bytes(file, BASELINE_FILE) if os.path.lexists(file) else None


def _version_of(baseline: Baseline) -> int:
    """Return the oldest format version that can hold it. Version 2 adds drift and opened files."""
    drifted = baseline.drifted_rate is not None or any(e.drifted for e in baseline.cases.values())
    return 2 if drifted or baseline.opened is not None else 1


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
