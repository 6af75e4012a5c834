"""Read the files of a suite, following `file://` references, globs and `$ref`."""

import glob
import posixpath
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from gate.errors import InputError, Location, Problem
from gate.spans.values import as_list
from gate.syntax import limits
from gate.syntax.documents import SUFFIXES, parse_all
from gate.syntax.tables import HeadingTest, Table, read_tables
from gate.syntax.text import decode_with_warnings

PREFIX = "file://"
_CODE = re.compile(r"(\.(?:[cm]?[jt]s|py|rb|go|sh))(:[\w.:]+)?$")
_MAX_REF_VALUES = 200_000


class Untranslatable(Exception):
    """A part of the suite has no equivalent in a gate. The message says which."""


class Files(Protocol):
    """A folder that refuses paths which leave the project."""

    root: Path

    def resolve(self, name: str) -> Path: ...

    def read(self, name: str) -> bytes: ...


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(PREFIX)


def is_code(reference: str) -> bool:
    return bool(_CODE.search(reference)) or reference.startswith(("exec:", "package:"))


@dataclass(frozen=True, slots=True)
class Source:
    """One file of the suite. References in it are resolved relative to it."""

    files: Files
    name: str
    depth: int = 0
    warnings: list[Problem] = field(default_factory=list, compare=False)
    """How files were read. Every source that is found from this one adds to the same list."""

    def input_error(self, message: str, advice: str) -> InputError:
        return InputError(Problem("bad-suite", message, advice, Location(self.name)))

    def find(self, reference: str) -> list["Source"]:
        """Return the files that a path or glob names, relative to this file or the config."""
        path = _CODE.sub(r"\1", reference.removeprefix(PREFIX)).replace("\\", "/")
        if "://" in path:
            raise Untranslatable(f"{path.partition('?')[0]} is not a file of the project")
        if self.depth >= limits.DEPTH:
            raise self.input_error("its file references form a cycle", "remove one of them")
        for name in (posixpath.join(posixpath.dirname(self.name), path), path):
            if found := self._matching(name):
                return [replace(self, name=each, depth=self.depth + 1) for each in found]
        raise self.input_error(
            f'"{path}" does not exist', "paths start at the file that names them"
        )

    def _matching(self, name: str) -> list[str]:
        # Resolve both the pattern and each match, since a symlink may lead out of the project.
        try:
            real = self.files.resolve(name.replace("**", "."))
            if real.is_file() and "*" not in name:
                return [name]
            pattern = f"{name}/*" if real.is_dir() and "*" not in name else name
            found = glob.glob(pattern, root_dir=self.files.root, recursive=True)  # noqa: PTH207
            return sorted(each for each in found if self.files.resolve(each).is_file())
        except InputError as error:
            where = Location(self.name)
            raise InputError(*(replace(p, location=where) for p in error.problems)) from None
        except OSError:
            return []

    def text(self) -> str:
        text, warnings = decode_with_warnings(self.files.read(self.name), self.name)
        self.warnings.extend(warnings)
        return text

    def tables(self, known: HeadingTest = bool) -> list[Table]:
        found = read_tables(self.files.read(self.name), self.name, known)
        self.warnings.extend(warning for table in found for warning in table.warnings)
        return found

    def value(self) -> Any:
        """Return the data of a YAML or JSON file with `$ref` resolved, or any other file's text."""
        if is_code(self.name):
            raise Untranslatable(f"{self.name} is code, which is never run")
        if not self.name.lower().endswith(SUFFIXES):
            return self.text().strip()
        data = self._data()
        return self._resolve_refs(data, data, 0, [_MAX_REF_VALUES])

    def loaded(self, value: Any) -> Any:
        """Return the content of a `file://` reference. Any other value is returned unchanged."""
        if not is_reference(value):
            return value
        values = [source.value() for source in self.find(value)]
        return values[0] if len(values) == 1 else [x for each in values for x in as_list(each)]

    def _data(self) -> Any:
        documents = parse_all(self.text(), self.name)
        if errors := [p for each in documents for p in each.problems if p.severity == "error"]:
            raise InputError(*errors)
        return documents[0].data if len(documents) == 1 else [each.data for each in documents]

    def _resolve_refs(self, node: Any, top: Any, depth: int, budget: list[int]) -> Any:
        if depth > 2 * limits.DEPTH:
            raise self.input_error("its $ref values form a cycle", "remove one of them")
        if isinstance(node, list):
            return [self._resolve_refs(each, top, depth + 1, budget) for each in node]
        if not isinstance(node, dict):
            return node
        reference = node.get("$ref")
        # A reference into a JSON Schema's own definitions is left unresolved.
        if not isinstance(reference, str) or re.match(r"#(/\$defs/|/definitions/|$)", reference):
            return {
                key: self._resolve_refs(one, top, depth + 1, budget) for key, one in node.items()
            }
        path, _, pointer = reference.partition("#")
        source = self.find(path)[0] if path else self
        target = top = source._data() if path else top
        try:
            for step in pointer.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key)] if isinstance(target, list) else target[key]
        except (LookupError, TypeError, ValueError):
            raise self.input_error(
                f'$ref "{reference}" points to nothing', "correct the path"
            ) from None
        budget[0] -= 1 + len(str(target)) // 256
        if budget[0] < 0:
            limit, where = f"{_MAX_REF_VALUES:,} values", Location(self.name)
            raise limits.too_much("the data that $ref expands to", limit, "split the suite", where)
        return source._resolve_refs(target, top, depth + 1, budget)
