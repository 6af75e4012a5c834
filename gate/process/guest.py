"""The child's side of a Python worker.

It runs in the user's interpreter, so it may import only the standard library.
"""

from __future__ import annotations

import collections
import enum
import importlib
import json
import os
import runpy
import sys
import types
from collections import abc
from pathlib import Path
from typing import Any


class Guest:
    """The connection to the gate. Whatever the user's code prints goes to standard error."""

    def __init__(self) -> None:
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def receive(self) -> dict[str, Any]:
        """Return the gate's next message, or exit the process if the gate has closed the pipe."""
        line = self._reader.readline()
        if not line:
            os._exit(0)
        message: dict[str, Any] = json.loads(line)
        return message

    def send(self, message: dict[str, Any]) -> None:
        sys.stderr.flush()
        # A report may quote whatever an agent's own tool returned.
        convert = _to_json_or_text if message.get("type") == "report" else _to_json
        self._writer.write(json.dumps(message, default=convert).encode() + b"\n")
        self._writer.flush()

    @staticmethod
    def load(reference: str) -> Any:
        """Import and return what `folder/file.py:name` or `package.module:name` names."""
        where, _, name = reference.rpartition(":")
        if where.endswith(".py"):
            file = Path(where).resolve()
            if not file.is_file():
                raise FileNotFoundError(f"there is no file {where}")
            # Inside a package it is imported under its full name, so relative imports work.
            parts, top = [file.stem], file.parent
            while (top / "__init__.py").is_file():
                parts, top = [top.name, *parts], top.parent
            sys.path[:0] = [p for p in {str(top): 0, str(file.parent): 0} if p not in sys.path]
            where = ".".join(parts)
            if getattr(sys.modules.get(where), "__file__", str(file)) != str(file):
                del sys.modules[where]
        found: Any = importlib.import_module(where)
        for attribute in name.split("."):
            found = getattr(found, attribute)
        return found


def _to_json(value: Any) -> Any:
    """Return the data in a value that `json` cannot write, or raise `TypeError`."""
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if isinstance(value, (abc.Mapping, types.SimpleNamespace)):
        return dict(value if isinstance(value, abc.Mapping) else vars(value))
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    for method in ("isoformat", "tolist"):  # Dates and times; NumPy's numbers and arrays.
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, (abc.Set, abc.ValuesView, collections.deque, range)):
        return list(value)
    if not any("__str__" in vars(each) for each in type(value).__mro__[:-1]):
        name = type(value).__name__
        raise TypeError(f"a {name} is not JSON data; use a dict, a dataclass or a pydantic model")
    return _to_text(value)


def _to_text(value: Any) -> str:
    """Return `str(value)`, and log that unless the value is of a type that is written as text."""
    if type(value).__module__.partition(".")[0] not in ("decimal", "uuid", "pathlib"):
        print(f"gate: a {type(value).__name__} was sent as its str()", file=sys.stderr, flush=True)
    return str(value)


def _to_json_or_text(value: Any) -> Any:
    try:
        return _to_json(value)
    except TypeError:
        return _to_text(value)


if __name__ == "__main__":
    # The working folder joins the path only now, so that no file there can replace what we import.
    serve = runpy.run_path(sys.argv[1])["serve"]
    sys.path.insert(0, str(Path.cwd()))
    serve(Guest())
