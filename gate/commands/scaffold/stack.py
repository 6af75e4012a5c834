"""What a repository's own files say about installing its packages, in any language."""

import json
import os
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gate.errors import InputError
from gate.syntax.text import decode

_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class Stack:
    """How the packages of one language are installed, and what a runner needs for that."""

    source: Path | None
    """The file that lists the packages."""
    folder: Path
    """Where `install` runs."""
    install: str | None
    packages: frozenset[str]
    runtime: str
    """The language and its version, in words."""
    steps: Sequence[str]
    """The workflow's steps that put the language and its installer on the runner."""
    fits_container: bool = False
    """Whether the action's own container needs none of those steps."""
    interpreter: str | None = None


@dataclass(slots=True)
class ManifestReader:
    """Reads a repository's files. One that cannot be read counts as empty, and gets a note."""

    top: Path
    notes: list[str] = field(default_factory=list)

    def nearest(self, start: Path, names: Iterable[str]) -> Path | None:
        """Return the first file that matches one of `names`, in `start` or a folder above it."""
        folders = (up for up in (start, *start.parents) if up.is_relative_to(self.top))
        found = (file for up in folders for name in names for file in sorted(up.glob(name)))
        return next(filter(Path.is_file, found), None)

    def text(self, file: Path) -> str:
        try:
            return decode(file.read_bytes(), file.name) if file.is_file() else ""
        except OSError as error:
            self._unreadable(file, str(error.strerror))
        except InputError as error:
            self._unreadable(file, error.problems[0].message)
        return ""

    def table(self, file: Path) -> dict[str, Any]:
        """Return the content of a JSON or TOML file."""
        text = self.text(file)
        try:
            data = (json.loads if file.suffix == ".json" else tomllib.loads)(text) if text else {}
        except (ValueError, RecursionError) as error:
            self._unreadable(file, str(error))
            return {}
        if not isinstance(data, dict):
            self._unreadable(file, "it is not an object")
            return {}
        return data

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _unreadable(self, file: Path, why: str) -> None:
        self.note(
            f"{os.path.relpath(file)} could not be read ({why}), so its packages and versions are "
            'unknown. Fix it, and check "setup" and "proxy" in the config.'
        )


def value_at(data: Any, path: str, default: _Value) -> _Value:
    """Return the value at a dotted path, or `default` if there is none of that type."""
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, type(default)) else default
