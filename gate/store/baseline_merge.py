"""Reading a baseline in which a merge has kept the lines of both branches.

Such a file may repeat keys and lack commas, so it is read line by line. Where two lines disagree,
the result is at least as strict as either.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from gate.records.baseline import Entry
from gate.records.policy import Growth

_STRUCTURE = re.compile(r'|  "(cases|opened)": \{|  \},?')
_MEMBER = re.compile(r'(  |    |  , )(".*?),?')

_Lines = defaultdict[str, list[Any]]
"""The values that a file's lines give for each key."""


def merged_baseline(data: bytes, current: Callable[[], Collection[str]]) -> dict[str, Any] | None:
    """Return the file as JSON data, or None if it has a line that the gate would not write.

    `current` returns the fingerprints of the suite's cases.
    """
    try:
        header, opened, cases = _members(data.decode("utf-8-sig"))
        merged = _header(header)
        if opened:
            merged["opened"] = {path: _hashes(lines) for path, lines in opened.items()}
        entries = {id_: [*map(Entry.model_validate, lines)] for id_, lines in cases.items()}
    except (ValueError, TypeError, RecursionError):
        return None
    fingerprints = current()
    return merged | {"cases": {id_: _strictest(of, fingerprints) for id_, of in entries.items()}}


def _members(text: str) -> tuple[_Lines, _Lines, _Lines]:
    """Return the lines of the header, of the opened files and of the cases."""
    first, *lines, last = re.split(r"\r?\n", text.strip())
    if (first, last) != ("{", "}") or '  "cases": {' not in lines:
        raise ValueError("not a whole baseline")
    found: tuple[_Lines, _Lines, _Lines] = defaultdict(list), defaultdict(list), defaultdict(list)
    header, opened, cases = found
    for line in lines:
        if _STRUCTURE.fullmatch(line):
            continue
        if not (member := _MEMBER.fullmatch(line)):
            raise ValueError("not a line of a baseline")
        ((key, value),) = json.loads(f"{{{member[2]}}}").items()
        # A merge can leave a line in the wrong section, so its shape says what it is.
        (header if member[1] == "  " else cases if "passes" in value else opened)[key].append(value)
    return found


def _header(lines: _Lines) -> dict[str, Any]:
    """Return the header. If the branches measured different agents, it names neither."""
    header = {key: max(values) for key, values in lines.items()}
    if len(set(lines["agent"])) > 1:
        return header | {"agent": "", "commit": None, "drifted_rate": None}
    return header


def _hashes(lines: list[dict[str, str]]) -> dict[str, str]:
    """Return a path's hash for each reader. If they differ it is empty, which no file matches."""
    hashes: dict[str, str] = {}
    for line in lines:
        for reader, value in dict(line).items():
            hashes[reader] = value if hashes.get(reader, value) == value else ""
    return hashes


def _strictest(entries: list[Entry], fingerprints: Collection[str]) -> dict[str, Any]:
    best = max(entries, key=lambda e: (e.passes / e.trials, -e.violations / e.trials, e.trials))
    current = next((each for each in entries if each.fingerprint in fingerprints), best)
    update: dict[str, Any] = {"fingerprint": current.fingerprint}
    for measure in Growth.model_fields:
        means = [mean for each in entries if (mean := getattr(each, measure)) is not None]
        update[measure] = min(means, default=None)
    if any(each.drifted != best.drifted for each in entries):
        update["drifted"] = None
    return best.model_copy(update=update).data()
