"""Hashes of cases and agents that ignore comments, layout, labels and default values."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from gate.records.base import Record
from gate.records.case import BoundCase, Case
from gate.records.checks import BaseCheck, Check, FileCheck, PythonCheck, RunCheck, of_kind, walk
from gate.records.staging import Staging
from gate.records.world import World
from gate.repo.git import state_of
from gate.repo.imports import source_files
from gate.world.workspace.sources import Sources, check_files, fixture_files

# Keys that sort, explain or schedule a case. None changes what a trial does or how it is scored.
_LABELS = frozenset({"id", "type", "tags", "origin", "notes", "reference", "trials", "critical"})
_READ_FILES = frozenset({"python", "run", "rubric"})
# Format version 1 hashes these two keys under other names.
_HASHED_AS = {"not": "negated", "if": "condition"}
_SHAPE_TRACE = frozenset({*(f.alias or name for name, f in Staging.model_fields.items()), "params"})


def fingerprint_of(value: Any) -> str:
    """Return a hash of records and JSON data that ignores labels and default values."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:12]


def _fields(record: Record) -> dict[str, Any]:
    values = record.__dict__
    return {
        key: values[attribute]
        for attribute, key, default in _hashed_fields(type(record))
        if values[attribute] != default
    }


_CANONICAL = json.JSONEncoder(
    default=_fields, sort_keys=True, separators=(",", ":"), check_circular=False
)


@functools.cache
def _hashed_fields(kind: type[Record]) -> list[tuple[str, str, Any]]:
    """Return the attribute, the name in the hash, and the default of each field that counts.

    A field is hashed under the key that users write, so renaming an attribute changes nothing.
    """
    ignored = _LABELS if issubclass(kind, Case) else {"says"} if issubclass(kind, BaseCheck) else ()
    return [
        (attribute, _HASHED_AS.get(key, key), field.get_default(call_default_factory=True))
        for attribute, field in kind.model_fields.items()
        if (key := field.alias or attribute) not in ignored
    ]


def _contents(files: Sources) -> dict[str, str]:
    return {name: state_of(file) for name, file in files.items()}


def _image_for(checks: Iterable[Check], case: BoundCase) -> list[str]:
    """Return the image that runs these checks' commands, if any. It decides what they do."""
    image = case.config.agent.confinement
    if not (image and of_kind(RunCheck, checks)):
        return []
    return [state_of(case.root / image.dockerfile) if image.dockerfile else image.image or ""]


def code_references(checks: Iterable[Check]) -> list[str]:
    return [check.python for check in of_kind(PythonCheck, checks)]


def is_judged(checks: Iterable[Check]) -> bool:
    return any(part.kind == "rubric" for check in checks for part in walk(check))


class Fingerprints:
    """Fingerprints of cases. What cases share, such as a large world, is hashed once."""

    def __init__(self) -> None:
        self._worlds: dict[int, tuple[World, str]] = {}
        self._code: dict[tuple[Path, str], str] = {}
        self._laid_in_files: dict[tuple[Path, str], str] = {}
        self.script_hashers: dict[Path, Callable[[str], str]] = {}
        """For each gate's folder, its checkout's way to hash the files that a script leads to."""

    def case(self, case: BoundCase) -> str:
        """Return the hash of a case, its world and its judge, as stored in its baseline entry."""
        shared = case.config.must_not
        return fingerprint_of([self.own(case), shared, self._checks(shared, case)])

    def can_wait(self, case: BoundCase) -> bool:
        """Hash the case's world now, and return whether its other hashes read no file.

        They are then the same at any later time, and on any thread.
        """
        self.world(case)
        checks = (*case.case.expect, *case.must_not)
        return not any(part.kind in _READ_FILES for check in checks for part in walk(check))

    def own(self, case: BoundCase) -> str:
        """Return the same hash without the must-nots that apply to every case."""
        checks = [*case.case.expect, *case.case.must_not]
        rules = [case.config.decision, case.config.escalation, self._checks(checks, case)]
        return fingerprint_of([case.case, self._setting(case), rules])

    def execution(self, case: BoundCase) -> str:
        """Return a hash of all that shapes a trace, leaving out what only scores it."""
        inputs = {name: value for name, value in _fields(case.case).items() if name in _SHAPE_TRACE}
        return fingerprint_of([inputs, self._setting(case), *self._taken_from_workspace(case)])

    def _taken_from_workspace(self, case: BoundCase) -> list[Any]:
        """Return what checks need while the workspace is there, which a stored trace must hold."""
        checks = [*case.case.expect, *case.must_not]
        runs = sorted({check.result_id for check in of_kind(RunCheck, checks)})
        paths = sorted({check.file for check in of_kind(FileCheck, checks)})
        return [*paths, *runs, *_image_for(checks, case), *self._laid_in(checks, case.root)]

    def rule(self, check: Check, root: Path) -> str:
        """Return a hash of a check and any code that it runs."""
        return fingerprint_of([check, self._files_of([check], root)])

    def _files_of(self, checks: list[Check], root: Path) -> list[str]:
        code = [self._source(reference, root) for reference in code_references(checks)]
        return code + self._laid_in(checks, root)

    def _laid_in(self, checks: list[Check], root: Path) -> list[str]:
        """Return a hash of the files of each entry of `files` in these checks."""
        entries = [entry for check in of_kind(RunCheck, checks) for entry in check.files]
        for entry in entries:
            if (root, entry) not in self._laid_in_files:
                files = {name: f.resolve() for name, f in check_files(root, [entry]).items()}
                self._laid_in_files[root, entry] = fingerprint_of(_contents(files))
        return [self._laid_in_files[root, entry] for entry in entries]

    def _checks(self, checks: list[Check], case: BoundCase) -> list[Any]:
        code = self._files_of(checks, case.root) + _image_for(checks, case)
        judge = case.config.judge if is_judged(checks) else None
        if judge is None:
            return [code, None, None]
        from gate.checks.calibration.trust import gating

        return [code, [judge.model, judge.params], gating(checks, case.config, case.root)]

    def world(self, case: BoundCase) -> str:
        world = case.world
        if id(world) not in self._worlds:
            code: Any = world.python and self._source(world.python, case.root)
            code = self.script_hashers[case.root](world.mcp) if world.mcp else code
            if world.workspace:
                code = [code, _contents(fixture_files(case.root, world.workspace))]
            self._worlds[id(world)] = world, fingerprint_of([world, code])
        return self._worlds[id(world)][1]

    def _setting(self, case: BoundCase) -> list[Any]:
        user = case.config.user if case.case.user else None
        return [self.world(case), case.config.limits, user and [user.model, user.params]]

    def _source(self, reference: str, root: Path) -> str:
        if (root, reference) not in self._code:
            files = source_files(reference, root)
            texts = [file.read_text("utf-8-sig", "replace") for file in files]
            self._code[root, reference] = fingerprint_of(texts)
        return self._code[root, reference]
