"""Finding the case files of a set, and reporting any file that is skipped."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gate.errors import InputError, Location, Problem
from gate.records.base import SetName
from gate.suite.folder import Folder
from gate.suite.problems import Problems
from gate.syntax import documents, limits, tables
from gate.syntax.lazy_patterns import lazy_pattern

SEALED = ".age"
CASE_SUFFIXES = (*documents.SUFFIXES, *tables.SHEET_SUFFIXES)

# Ignored without a warning: files that systems and editors leave behind, documentation and code.
_NOT_CASES = lazy_pattern(
    r"~\$.*|\.~lock\..*|\._.*|\.#.*|#.*#|.*~|\.ds_store|thumbs\.db|desktop\.ini"
    r"|\.git(keep|ignore|attributes)|\.keep|(readme|license)(\.txt)?|codeowners|.*\.(md|py|sw[op]|tmp)",
    re.IGNORECASE,
)
_NOT_CASE_FOLDERS = lazy_pattern("__pycache__|__MACOSX")
_NEAR_MISS = lazy_pattern(
    r"(?P<scenarios>scenarios?)|(?P<holdout>h[oe]ld[-_ ]?outs?)", re.IGNORECASE
)
# File names that reveal nothing about a case, and so need no alias.
_NEUTRAL = lazy_pattern(r"holdout(/(cases|holdout|held[-_]?out|sealed(-[0-9a-f]{12})?))?")


class CaseFile(NamedTuple):
    name: str
    """Its path from the gate's folder."""
    set: SetName
    alias: str | None
    """The name to show for a held-out file, since its real name may reveal a case."""

    @property
    def sealed(self) -> bool:
        return self.name.lower().endswith(SEALED)


def case_files(
    folder: Folder, set_name: SetName, problems: Problems, reveal: bool
) -> list[CaseFile]:
    """Return the case files of a set, in order of name."""
    found = []
    for number, (name, errors) in enumerate(_entries(folder, set_name, set()), 1):
        file = CaseFile(name, set_name, None if reveal else _alias(name, number))
        with problems.concealing(name, file.alias):
            if reasons := errors or _reasons_to_skip(file):
                problems.add(*reasons)
            else:
                found.append(file)
    return found


def misnamed_folders(folder: Folder) -> Iterator[Problem]:
    """Yield a warning for each folder that looks like a misspelt scenarios/ or holdout/."""
    for name in sorted(path.name for path in folder.root.glob("*") if path.is_dir()):
        meant = _NEAR_MISS.fullmatch(name)
        if meant and meant.lastgroup != name:
            advice = f"if it holds cases, rename it to {meant.lastgroup}"
            yield Problem("skipped", "this folder is not read", advice, Location(name), "warning")


def _alias(name: str, number: int) -> str | None:
    """Return the name to show for a set's `number`th file, or None if it is not held out."""
    if not name.startswith("holdout"):
        return None
    stem, dot, suffix = name.partition(".")
    if _NEUTRAL.fullmatch(stem) and dot + suffix in ("", SEALED, *CASE_SUFFIXES):
        return name
    return f"holdout/<file {number}>"


def _entries(folder: Folder, name: str, seen: set[Path]) -> Iterator[tuple[str, list[Problem]]]:
    """Yield each file at or under `name`, with the problems that stop it from being read."""
    try:
        children = _children(folder, name, seen)
    except InputError as error:
        yield name, [replace(problem, location=Location(name)) for problem in error.problems]
        return
    if children is None:
        yield name, []
    for child in children or ():
        path = f"{name}/{child}"
        ignored = _NOT_CASE_FOLDERS if os.path.isdir(folder.root / path) else _NOT_CASES  # noqa: PTH112
        if not ignored.fullmatch(child):
            yield from _entries(folder, path, seen)


def _children(folder: Folder, name: str, seen: set[Path]) -> list[str] | None:
    """Return the names in a folder, or None for a file."""
    if name.count("/") > limits.DEPTH:
        raise limits.too_deep(Location(name))
    real = folder.resolve(name)
    try:
        if not real.is_dir():
            if not real.exists() and (folder.root / name).is_symlink():
                folder.read(name)  # Raises the error for a broken link.
            return None if real.exists() else []
        if real in seen or folder.root.is_relative_to(real):
            message = "a symbolic link leads to this folder a second time"
            raise InputError(Problem("bad-link", message, "delete the link"))
        seen.add(real)
        return sorted(child.name for child in real.iterdir())
    except OSError as error:
        message = f"this folder cannot be read: {error.strerror}"
        raise InputError(Problem("unreadable", message, "check its permissions")) from None


def _reasons_to_skip(file: CaseFile) -> list[Problem]:
    path, where = PurePosixPath(file.name), Location(file.name)
    if any(part.startswith(".") for part in path.parts) or path.suffix in (".bak", ".orig"):
        advice = "rename it if it holds cases, else delete it"
        return [
            Problem("skipped", "a hidden file or a backup is not read", advice, where, "warning")
        ]
    if file.sealed and file.set != "holdout":
        return [Problem("unknown-file", "only held-out cases can be sealed", "move it", where)]
    # Notepad saves cases.yaml as cases.yaml.txt.
    is_misnamed = path.suffix.lower() == ".txt" and path.stem.lower().endswith(documents.SUFFIXES)
    if file.sealed or (path.suffix.lower() in CASE_SUFFIXES and not is_misnamed):
        return []
    advice = f"save it as one of {', '.join(CASE_SUFFIXES)}, or move it out of {file.set}/"
    return [Problem("unknown-file", "this file type cannot hold cases", advice, where)]
