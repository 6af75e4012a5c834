"""Choosing which cases to run."""

import fnmatch
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gate.errors import InputError, Problem, did_you_mean
from gate.records.case import BoundCase, Suite
from gate.store.runs import read_result


class Selection(NamedTuple):
    """A case must meet every criterion that is given, by any of its values."""

    ids: Sequence[str] = ()
    tags: Sequence[str] = ()
    types: Sequence[str] = ()
    failed: bool = False


def select(suite: Suite, selection: Selection, out: Path) -> list[BoundCase]:
    """Return the chosen cases. `out` holds the run in which `failed` ones did not pass."""
    cases = suite.cases
    names = {name for pattern in selection.ids for name in _named(cases, pattern)}
    _require("tag", selection.tags, {tag for case in cases for tag in case.case.tags})
    _require("type", selection.types, {case.case.type for case in cases if case.case.type})
    if selection.failed:
        last = read_result(out).cases
        failed = {case.id for case in last if case.passes < case.trials or case.status == "error"}
        cases = [case for case in cases if case.id in failed]
    chosen = [
        case
        for case in cases
        if (not selection.ids or case.id in names)
        and (not selection.tags or any(tag in selection.tags for tag in case.case.tags))
        and (not selection.types or case.case.type in selection.types)
    ]
    if not chosen and selection != Selection():
        message = "no case failed in the last run" if not cases else "no case meets every criterion"
        raise InputError(Problem("no-cases", message, "give fewer criteria"))
    return chosen


def _named(cases: Sequence[BoundCase], pattern: str) -> list[str]:
    """Return the cases that match a public id, a held-out case's real id, or a glob."""
    names = [case.id for case in cases if pattern in (case.id, case.case.id)]
    names = names or fnmatch.filter([case.id for case in cases], pattern)
    if not names:
        _require("case", [pattern], {case.id for case in cases})
    return names


def _require(what: str, given: Sequence[str], known: set[str]) -> None:
    for word in given:
        if word not in known:
            message = f'there is no {what} "{word}"'
            raise InputError(Problem(f"unknown-{what}", message, did_you_mean(word, known)))
