"""The child's side of a Python worker.

It runs in the user's interpreter, so it may import only the standard library.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import importlib
import importlib.util
import json
import os
import re
import runpy
import sys
import types
from collections import abc
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# The audit events that name a path, each with the place of that argument.
_PATH_EVENTS = {
    **dict.fromkeys(("open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"), 0),
    "import": 1,  # It is set for a compiled module.
}
_COMMAND_EVENTS = {"subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1, "os.system": 0}
# These list the folders of `sys.path`, only to look for modules and packages.
_IMPORT_SYSTEM = (
    *("importlib._bootstrap", "_frozen_importlib"),
    *("importlib.metadata", "importlib_metadata", "pkg_resources"),
)

_STANDARD = str(Path(os.__file__).parent)
_RELATIVE_IMPORT = re.compile(r"(?m)^\s*from\s+(\.+)[\w.]*\s+import\b")


class Guest:
    """The connection to the gate. Whatever the user's code prints goes to standard error."""

    def __init__(self) -> None:
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def await_message(self) -> bool:
        """Wait for the gate's next message. Return False if the gate has closed the pipe."""
        return bool(self._reader.peek(1))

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
    def can_send(value: Any) -> bool:
        """Return whether a value is data, unlike a connection or a framework's context."""
        try:
            json.dumps(value, default=_to_json)
        except (TypeError, ValueError, RecursionError):
            return False
        return True

    @staticmethod
    def module_of(reference: str) -> str:
        """Return the name of the module that a reference is in, and make it importable."""
        where = reference.rpartition(":")[0]
        sys.argv[:] = [where]  # Code may parse its arguments as it is imported.
        if not where.endswith(".py"):
            return where
        file = Path(where).resolve()
        if not file.is_file():
            raise FileNotFoundError(f"there is no file {where}")
        return _make_importable(file)

    def load(self, reference: str) -> Any:
        """Import and return what `folder/file.py:name` or `package.module:name` names."""
        found: Any = importlib.import_module(self.module_of(reference))
        for attribute in reference.rpartition(":")[2].split("."):
            found = getattr(found, attribute)
        return found


class OpenHook:
    """An audit hook that appends each path which this process reads to `log`, once."""

    def __init__(self, log: str, reader: str) -> None:
        self._log, self._reader = log, reader
        self._seen = {log}

    def __call__(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _PATH_EVENTS or event in _COMMAND_EVENTS:
            # An exception here would fail the user's call. A file descriptor raises TypeError.
            with contextlib.suppress(OSError, TypeError, ValueError):
                caller = str(sys._getframe(1).f_globals.get("__name__"))
                for path in _paths_read(event, args, caller):
                    self._note(path)

    def _note(self, path: str) -> None:
        if "__pycache__" in path:
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        if not path.startswith("/"):
            path = f"{Path.cwd()}/{path}"
        if path not in self._seen and "/site-packages/" not in path:
            self._seen.add(path)
            # It is opened each time, since the user's code may close descriptors.
            with open(self._log, "ab", buffering=0) as log:  # noqa: PTH123
                log.write(json.dumps([self._reader, path]).encode() + b"\n")


def _paths_read(event: str, args: tuple[Any, ...], caller: str) -> list[str]:
    if event in _COMMAND_EVENTS:
        # What a child process reads cannot be seen, except for the files that its command names.
        command = args[_COMMAND_EVENTS[event]]
        given = [*map(os.fsdecode, command if isinstance(command, (list, tuple)) else [command])]
        folder = os.fsdecode(args[2] or ".") if event == "subprocess.Popen" else "."
        words = [*given, *(word.strip("'\"") for each in given for word in each.split())]
        files = (str(Path(folder, word)) for word in words)
        return list(filter(os.path.isfile, files))
    path = args[_PATH_EVENTS[event]]
    if event == "open":
        # `shutil.rmtree` opens folders by names that are not relative to the working folder.
        if args[2] & (os.O_WRONLY | os.O_TRUNC) or (args[1] is None and caller == "shutil"):
            return []
    elif event in ("os.listdir", "os.scandir"):
        return [] if caller.startswith(_IMPORT_SYSTEM) else [os.fsdecode(path or ".")]
    name = os.fsdecode(path)
    if event == "sqlite3.connect" and name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(name[5:].partition("?")[0])
    # A library without a folder is the system's, and `<string>` stands for code that has no file.
    is_file = "/" in name if event == "ctypes.dlopen" else not name.startswith((":memory:", "<"))
    return [name] if name and is_file else []


class _ShadowedFinder:
    """Finds the modules that putting the folder of `file` on `sys.path` would hide.

    Those are its own `package` in `top`, and a standard one such as `email`.
    """

    def __init__(self, file: Path, package: str, top: Path) -> None:
        self._file, self._package, self._top = file, package, top

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == self._package:
            return PathFinder.find_spec(name, [str(self._top)])
        beside = None if path else PathFinder.find_spec(name, [str(self._file.parent)])
        if beside and beside.origin and (standard := PathFinder.find_spec(name, [_STANDARD])):
            return None if self._is_wanted(name, Path(beside.origin)) else standard
        return None

    def _is_wanted(self, name: str, beside: Path) -> bool:
        """Return whether the user's code imports its own module by that bare name."""
        # A lazy module would run if it were asked for an attribute.
        modules = [each for each in list(sys.modules.values()) if type(each) is types.ModuleType]
        files = [Path(vars(each).get("__file__") or "/") for each in modules]
        folder = self._file.parent
        code = "\n".join(_source(each) for each in files if each.parent == folder)
        if self._top == folder and re.search(rf"(?m)^\s*import(.*,)?\s+{name}(?![\w.])", code):
            return True
        taken = re.findall(rf"(?m)^\s*from\s+{name}\s+import[\s(]+(\w+)", code)
        return any(re.search(rf"\b{word}\b", _source(beside)) for word in taken)


@functools.cache
def _make_importable(file: Path) -> str:
    """Return the module name of a file, having made it and the files beside it importable."""
    # Inside a package it is imported under its full name, so relative imports work. A package
    # needs no `__init__.py`, and is then taken to start in the working folder.
    depth = max((len(dots) for dots in _RELATIVE_IMPORT.findall(_source(file))), default=0)
    if depth and Path.cwd() in file.parents:
        depth = max(depth, file.parents.index(Path.cwd()))
    parts, top = [file.stem], file.parent
    while top != top.parent and (len(parts) <= depth or (top / "__init__.py").is_file()):
        parts, top = [top.name, *parts], top.parent
    sys.path[:0] = [p for p in {str(top): 0, str(file.parent): 0} if p not in sys.path]
    # With the gate in a folder beside the app's, the app's imports start above them both.
    sys.path.append(os.path.commonpath([Path.cwd(), file]))
    finder: Any = _ShadowedFinder(file, parts[0], top)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    name = ".".join(parts)
    if getattr(sys.modules.get(name), "__file__", str(file)) != str(file):
        del sys.modules[name]
    return name


def _source(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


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
    sys.addaudithook(OpenHook(*sys.argv[2:]))
    del sys.argv[2:]
    serve(Guest())
