"""Reading the versioned JSON files that the gate writes."""

import json
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError

from gate.errors import InputError, Location, Problem
from gate.records.base import Record
from gate.syntax.text import decode

R = TypeVar("R", bound=Record)


def require_version(data: Any, newest: int, file: str) -> None:
    """Refuse stored data that has no format version, or one newer than `newest`."""
    version = data.get("version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        advice = "the gate writes this file; restore it from git or write it again"
        raise InputError(Problem("no-version", "it has no format version", advice, Location(file)))
    if version > newest:
        message = f"its format version is {version}, and this release reads up to {newest}"
        raise InputError(Problem("newer-format", message, "upgrade agent-gate", Location(file)))


class _RepeatedKey(Exception):
    """A JSON object has the same key twice."""


class StoredFormat(NamedTuple, Generic[R]):
    """A kind of stored file: its record, and the code and advice of the error for a damaged one."""

    record: type[R]
    code: str
    advice: str
    newest: int = 1
    """The newest format version that this release reads."""
    unique_keys: bool = False
    """Whether to refuse a repeated key, which a badly resolved merge can leave."""

    def read(self, file: Path, name: str) -> R:
        """Return the record in `file`, which errors call `name`. Raises `InputError`."""
        return self.parse(self.read_bytes(file, name), Location(name))

    def read_bytes(self, file: Path, name: str) -> bytes:
        try:
            return file.read_bytes()
        except OSError as error:
            raise self.error(f"it cannot be read: {error.strerror}", Location(name)) from error

    def parse(self, data: bytes, where: Location) -> R:
        """Return the record in `data`, a whole file or one line of it. Raises `InputError`."""
        tree = self._load_json(data, where)
        require_version(tree, self.newest, where.file)
        try:
            return self.record.model_validate(tree)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise self.error(f"{field}: {first['msg']}".removeprefix(": "), where) from error

    def error(self, message: str, where: Location) -> InputError:
        return InputError(Problem(self.code, message, self.advice, where))

    def _load_json(self, data: bytes, where: Location) -> Any:
        hook = _without_repeats if self.unique_keys else None
        try:
            return json.loads(decode(data, where.file), object_pairs_hook=hook)
        except json.JSONDecodeError as error:
            conflict = b"\n<<<<<<< " in b"\n" + data
            message = "it holds a merge conflict" if conflict else f"it is not JSON: {error.msg}"
            where = where if where.line else Location(where.file, error.lineno, error.colno)
        except InputError:
            message = "it is not JSON in UTF-8"
        except _RepeatedKey as error:
            message = f"{error} appears twice"
        except (ValueError, RecursionError):
            message = "it holds a number too long, or nesting too deep, to read"
        raise self.error(message, where)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise _RepeatedKey(json.dumps(key, ensure_ascii=False))
        mapping[key] = value
    return mapping
