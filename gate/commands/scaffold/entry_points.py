"""Finding the Python functions that could be an agent. The code is read, and never run."""

import ast
import contextlib
import itertools
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from gate.commands.scaffold.clients import uses_model
from gate.repo.imports import source_files
from gate.repo.watching import files_under

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MESSAGE = re.compile(r"(user_?)?(message|msg|input|prompt|query|question|request|text|task)")
_GIVEN_BY_GATE = {"history", "tools", "seed", "trial", "workspace", "say", "report", "server"}
_NOT_THE_APP = re.compile(
    r"(^|/)(tests?|docs?|examples?|scripts|benchmarks|build|dist|fixtures|site-packages)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"
)
_MOST_FILES = 2000


def entry_points(folder: Path) -> list[str]:
    """Return `file.py:name`, from the working folder, for each function that takes a message.

    It must be in a file that leads to a model's client. Tools and helpers are left out.
    """
    files = (file for file in files_under(folder) if file.suffix == ".py")
    files = (f for f in files if not _NOT_THE_APP.search(f.relative_to(folder).as_posix()))
    trees = {file: _parsed(file) for file in sorted(itertools.islice(files, _MOST_FILES))}
    found = [
        (file, node)
        for file, tree in trees.items()
        for node in tree.body
        if isinstance(node, _Function) and _takes_message(node)
    ]
    with_model = {file for file, _ in found if uses_model(code_of(f"{file}:", folder))}
    found = [(file, node) for file, node in found if file in with_model]
    passed = {name for tree in trees.values() for name in _passed_names(tree)} if found else set()
    return [
        f"{os.path.relpath(file)}:{node.name}"
        for file, node in found
        if node.name not in passed
        and not any(node.name in _called_names(other) for _, other in found if other is not node)
    ]


def code_of(reference: str, root: Path) -> str:
    """Return the text of a reference's file, and of those under `root` that it imports."""
    with contextlib.suppress(OSError, RecursionError), warnings.catch_warnings(action="ignore"):
        return "\n".join(f.read_text("utf-8-sig", "replace") for f in source_files(reference, root))
    return ""


def variables_read(code: str) -> list[str]:
    """Return the environment variables that Python code reads by name."""
    return sorted({*re.findall(r"""(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+)["']""", code)})


def lacks_name(file: Path, name: str) -> list[str] | None:
    """Return the functions and classes of a file, if it is sure not to define `name`."""
    tree, code = _parsed(file), file.read_text("utf-8-sig", "replace")
    if not tree.body or re.search(rf"\b{re.escape(name)}\b|import \*", code):
        return None
    return [node.name for node in tree.body if isinstance(node, _Function | ast.ClassDef)]


def _parsed(file: Path) -> ast.Module:
    unreadable = (OSError, SyntaxError, ValueError, RecursionError)
    with contextlib.suppress(*unreadable), warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes() if file.is_file() else b"")
    return ast.Module([], [])


def _takes_message(function: _Function) -> bool:
    """Return whether the gate could call it as it is. A decorator makes a tool or a route."""
    if function.decorator_list or function.name.startswith("_"):
        return False
    listed = function.args.args
    required = listed[: len(listed) - len(function.args.defaults)]
    own = [each for each in required if each.arg not in _GIVEN_BY_GATE]
    if len(own) != 1 or not _MESSAGE.fullmatch(own[0].arg):
        return False
    return own[0].annotation is None or ast.unparse(own[0].annotation) == "str"


def _called_names(function: _Function) -> set[str]:
    called = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    return {each.id for each in called if isinstance(each, ast.Name)}


def _passed_names(tree: ast.Module) -> Iterator[str]:
    """Yield the names that are put in a list or a mapping, as an agent's tools are."""
    for node in ast.walk(tree):
        if isinstance(node, ast.List | ast.Dict):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            yield from (each.id for each in items if isinstance(each, ast.Name))
