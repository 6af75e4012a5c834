"""The files of a suite: `file://` references, globs and `$ref`."""

import glob
import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from gate.errors import InputError, Location, Problem
from gate.spans.values import several
from gate.syntax import limits
from gate.syntax.documents import SUFFIXES, parse_all
from gate.syntax.text import decode

PREFIX = "file://"
_CODE = re.compile(r"(\.(?:[cm]?[jt]s|py|rb|go|sh))(:[\w.:]+)?$")
_REFERENCES = 200_000


class Untranslatable(Exception):
    """Something that has no equivalent here. The message says what."""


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
    """One file of the suite, from which others are named."""

    files: Files
    name: str
    depth: int = 0

    def refusal(self, message: str, advice: str) -> InputError:
        return InputError(Problem("bad-suite", message, advice, Location(self.name)))

    def find(self, reference: str) -> list["Source"]:
        """The files that a path or a glob names: beside this file, or else beside the config."""
        path = _CODE.sub(r"\1", reference.removeprefix(PREFIX)).replace("\\", "/")
        if "://" in path:
            raise Untranslatable(f"{path.partition('?')[0]} is not a file of the project")
        if self.depth >= limits.DEPTH:
            raise self.refusal("its references go round in a circle", "remove one of them")
        for name in (posixpath.join(posixpath.dirname(self.name), path), path):
            if found := self._matching(name):
                return [Source(self.files, each, self.depth + 1) for each in found]
        raise self.refusal(f'"{path}" does not exist', "paths start at the file that names them")

    def _matching(self, name: str) -> list[str]:
        # Both the pattern and each match are resolved, since a link among them may lead out.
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
        return decode(self.files.read(self.name), self.name)

    def value(self) -> Any:
        """The data of a YAML or JSON file, with `$ref` followed, or the text of any other."""
        if is_code(self.name):
            raise Untranslatable(f"{self.name} is code, which is never run")
        if not self.name.lower().endswith(SUFFIXES):
            return self.text().strip()
        data = self._data()
        return self._followed(data, data, 0, [_REFERENCES])

    def loaded(self, value: Any) -> Any:
        """What a reference leads to. Any other value is itself."""
        if not is_reference(value):
            return value
        values = [source.value() for source in self.find(value)]
        return values[0] if len(values) == 1 else [x for each in values for x in several(each)]

    def _data(self) -> Any:
        documents = parse_all(self.text(), self.name)
        if errors := [p for each in documents for p in each.problems if p.severity == "error"]:
            raise InputError(*errors)
        return documents[0].data if len(documents) == 1 else [each.data for each in documents]

    def _followed(self, node: Any, top: Any, depth: int, budget: list[int]) -> Any:
        if depth > 2 * limits.DEPTH:
            raise self.refusal("its $ref go round in a circle", "remove one of them")
        if isinstance(node, list):
            return [self._followed(each, top, depth + 1, budget) for each in node]
        if not isinstance(node, dict):
            return node
        reference = node.get("$ref")
        # These belong to a JSON Schema, and stay in it.
        if not isinstance(reference, str) or re.match(r"#(/\$defs/|/definitions/|$)", reference):
            return {key: self._followed(one, top, depth + 1, budget) for key, one in node.items()}
        path, _, pointer = reference.partition("#")
        source = self.find(path)[0] if path else self
        target = top = source._data() if path else top
        try:
            for step in pointer.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key)] if isinstance(target, list) else target[key]
        except (LookupError, TypeError, ValueError):
            raise self.refusal(f'$ref "{reference}" leads nowhere', "correct the path") from None
        budget[0] -= 1 + len(str(target)) // 256
        if budget[0] < 0:
            limit, where = f"{_REFERENCES:,} values", Location(self.name)
            raise limits.too_much("what $ref stands for", limit, "split the suite", where)
        return source._followed(target, top, depth + 1, budget)
