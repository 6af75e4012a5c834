"""`gate holdout`: sealing, opening, looking at and retiring held-out cases."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.process.environment import HOLDOUT_KEY
from gate.process.files import write_atomically
from gate.records.case import BoundCase, Suite
from gate.store.sealing import seal, seal_file
from gate.suite.cases import tidied
from gate.suite.config import read_config
from gate.suite.context import LoadContext
from gate.suite.discovery import SEALED, CaseFile, case_files
from gate.suite.editing import without_case
from gate.suite.entries import read_entries
from gate.suite.load import Loader, config_path, load_suite, open_case_file
from gate.suite.problems import Problems
from gate.syntax.located import Document
from gate.syntax.yaml_writer import write_yaml

_NEEDS_KEY = Problem("no-key", "sealed files need the secret key", f"set {HOLDOUT_KEY} to it")


def held_out(config: Path, *, reveal: bool = False) -> Suite:
    """Load the gate, keeping only its held-out cases."""
    suite = load_suite(config, holdout_key=_key(), reveal=reveal)
    return replace(suite, cases=[case for case in suite.cases if case.set == "holdout"])


def seal_files(config: Path, paths: Sequence[Path], *, reveal: bool = False) -> list[str]:
    """Seal `paths`, or else every unsealed file in holdout/, and return the new files' names.

    Nothing is sealed unless it is valid. An original is deleted only if it is in holdout/.
    """
    path = config_path(config)
    problems = Problems(reveal_advice="run this again with --reveal to see it")
    context = LoadContext(path.parent, None, problems)
    loader = Loader(context, path, _key())
    scenarios = case_files(context.folder, "scenarios", problems, reveal)
    held = case_files(context.folder, "holdout", problems, reveal)
    for file in (*scenarios, *held):
        loader.add(file)
    inside = {(context.root / file.name).resolve(): file for file in held if not file.sealed}
    contents = {source: _read(source) for source in [one.resolve() for one in paths] or inside}
    for number, (source, content) in enumerate(contents.items(), 1):
        if source not in inside:
            alias = None if reveal else f"<file {number} to seal>"
            loader.add(CaseFile(source.name, "holdout", alias), content)
    recipients = _recipients(loader.finish())
    names = []
    for source, content in contents.items():
        sealed = seal_file(source.name, content, recipients)
        names.append(f"holdout/sealed-{hashlib.sha256(sealed).hexdigest()[:12]}{SEALED}")
        write_atomically(context.root / names[-1], sealed)
        if source in inside:
            (context.root / inside[source].name).unlink()
    return names


def unseal_files(config: Path) -> int:
    """Replace every sealed file by the one inside it, and return how many there were."""
    context = LoadContext(config_path(config).parent, None)
    files = case_files(context.folder, "holdout", context.problems, reveal=False)
    opened = {}
    for file in [file for file in files if file.sealed]:
        if not _key():
            raise InputError(_NEEDS_KEY)
        with context.problems.catching(Location(file.name)):
            opened[file] = open_case_file(file, context.folder.read(file.name), _key())
    context.problems.settle()
    for file, (name, content) in opened.items():
        sealed = context.root / file.name
        write_atomically(_unused_path(sealed.with_name(Path(name).name)), content)
        sealed.unlink()
    return len(opened)


def show(config: Path, names: Sequence[str]) -> str:
    """Return the named cases in full, as YAML."""
    suite = held_out(config, reveal=True)
    return write_yaml({"cases": [_find(suite, case).data for case in _select(suite, names)]})


@dataclass(frozen=True, slots=True)
class Retired:
    """A held-out case that has been moved to scenarios/."""

    id: str
    """The opaque id that it had."""
    file: str
    left_at: Location | None
    """The row that the user must delete, if it came from a workbook. The gate edits none."""


def retire(config: Path, names: Sequence[str]) -> Iterator[Retired]:
    """Move each named case into a file of its own in scenarios/."""
    suite = held_out(config)
    for case in _select(suite, names):
        source = _find(suite, case)
        remainder = _remainder(suite, source)
        stem = re.sub(r"[^\w-]+", "-", case.case.id).strip("-")[:60] or "retired"
        target = _unused_path(suite.root / "scenarios" / f"{stem}.yaml")
        # The copy comes first: a crash in between leaves the case twice, and never loses it.
        write_atomically(target, write_yaml({"cases": [source.data]}))
        if remainder:
            write_atomically(suite.root / source.file.name, remainder)
        elif remainder is not None:
            (suite.root / source.file.name).unlink()
        left_at = case.location if remainder is None else None
        yield Retired(case.id, f"scenarios/{target.name}", left_at)


@dataclass(frozen=True, slots=True)
class _CaseSource:
    """A case as it was written, and the opened file that holds it."""

    data: dict[str, Any]
    file: CaseFile
    name: str
    content: bytes
    index: int
    alone: bool


def _entries(suite: Suite, content: bytes, name: str) -> list[Document]:
    context = LoadContext(suite.root, None)
    entries = list(read_entries(context, read_config(context, suite.path.name), content, name))
    context.problems.settle()
    return entries


def _find(suite: Suite, case: BoundCase) -> _CaseSource:
    context = LoadContext(suite.root, None)
    files = case_files(context.folder, "holdout", context.problems, reveal=True)
    file = max(
        (file for file in files if case.location.file.startswith(file.name)),
        key=lambda file: len(file.name),
    )
    name, content = open_case_file(file, context.folder.read(file.name), _key())
    entries = [tidied(entry) for entry in _entries(suite, content, name)]
    index = [entry["id"] for entry in entries].index(case.case.id)
    return _CaseSource(entries[index], file, name, content, index, len(entries) == 1)


def _remainder(suite: Suite, source: _CaseSource) -> bytes | None:
    """Return the source's file without the case: b"" to delete it, None if it cannot be edited."""
    if source.content.startswith(b"PK"):
        edited = None
    elif source.alone:
        return b""
    else:
        edited = without_case(
            source.content,
            source.name,
            source.index,
            lambda data: _entries(suite, data, source.name),
        )
    if not source.file.sealed:
        return edited
    if edited is None:
        advice = 'run "gate holdout unseal", retire the case, and seal the file again'
        raise InputError(Problem("sealed-workbook", "the case is in a sealed workbook", advice))
    if Path(source.file.name).with_suffix("").suffix:
        return seal(edited, _recipients(suite))
    return seal_file(Path(source.name).name, edited, _recipients(suite))


def _select(suite: Suite, names: Sequence[str]) -> list[BoundCase]:
    known = {name: case for case in suite.cases for name in (case.id, case.case.id)}
    advice = f"it may be sealed: set {HOLDOUT_KEY}" if suite.locked else 'see "gate holdout list"'
    if unknown := [name for name in names if name not in known]:
        message = 'there is no held-out case "{}"'
        raise InputError(*(Problem("unknown-case", message.format(one), advice) for one in unknown))
    return list({known[name].id: known[name] for name in names}.values())


def _recipients(suite: Suite) -> list[str]:
    if not suite.config.holdout.recipients:
        advice = 'run "gate holdout key", which prints the lines to add'
        message, where = (
            "there is no public key under holdout.recipients",
            Location(suite.path.name),
        )
        raise InputError(Problem("no-recipient", message, advice, where))
    return suite.config.holdout.recipients


def _read(path: Path) -> bytes:
    if path.suffix.lower() == SEALED:
        advice = 'to seal it to other keys, run "gate holdout unseal" first'
        raise InputError(Problem("already-sealed", f"{path.name} is already sealed", advice))
    return path.read_bytes()


def _unused_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return path if not os.path.lexists(path) else next(p for p in numbered if not p.exists())


def _key() -> str:
    return os.environ.get(HOLDOUT_KEY, "").strip()
