"""Finding the Python functions that could be an agent. The code is read, and never run."""

import ast
import contextlib
import itertools
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from gate.commands.scaffold.clients import uses_model
from gate.repo.imports import source_files
from gate.repo.watching import files_under

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MESSAGE = re.compile(r"(user_?)?(message|msg|input|prompt|query|question|request|text|task)")
# How the clients and the frameworks are asked for an answer.
_ASKS_MODEL = re.compile(
    r"\.a?(create|stream|run(_\w+)?|invoke|chat|kickoff|generate_content\w*|send_message\w*"
    r"|tool_runner|post)|\.?(a?completion|urlopen)"
)
_GIVEN_BY_GATE = {"history", "tools", "seed", "trial", "workspace", "say", "report", "server"}
_NOT_THE_APP = re.compile(
    r"(^|/)(tests?|docs?|examples?|scripts|benchmarks|build|dist|fixtures|site-packages)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"
)
_MOST_FILES = 2000


def entry_points(folder: Path) -> list[str]:
    """Return `file.py:name`, from the working folder, for each function that takes a message.

    Its file and its calls must lead to a model's client. Tools and helpers are left out.
    """
    files = (file for file in files_under(folder) if file.suffix == ".py")
    files = (f for f in files if not _NOT_THE_APP.search(f.relative_to(folder).as_posix()))
    trees = {file: _parsed(file) for file in sorted(itertools.islice(files, _MOST_FILES))}
    calls: dict[str, set[str]] = defaultdict(set)
    modules, found = {file.stem for file in trees}, []
    for file, tree in trees.items():
        for node in tree.body:
            if isinstance(node, _Function | ast.ClassDef):
                calls[node.name].update(_called_names(node, modules))
            if isinstance(node, _Function) and _takes_message(node):
                found.append((file, node.name))
    reached = {name: _reached_from(name, calls) for _, name in found}
    found = [
        (file, name)
        for file, name in found
        if any(map(_ASKS_MODEL.fullmatch, reached[name]))
        and uses_model(code_of(f"{file}:", folder))
    ]
    inner = {each for _, name in found for each in reached[name] - {name}}
    inner |= {name for tree in trees.values() for name in _passed_names(tree)} if found else set()
    return [f"{os.path.relpath(file)}:{name}" for file, name in found if name not in inner]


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


def _called_names(code: ast.AST, modules: Collection[str]) -> Iterator[str]:
    """Yield what some code calls. A method, unlike a function of `modules`, starts with a dot."""
    for node in ast.walk(code):
        match node:
            case ast.Call(func=ast.Name(id=name)):
                yield name
            case ast.Call(func=ast.Attribute(value=owner, attr=name)):
                yield f".{name}"
                if isinstance(owner, ast.Name) and owner.id in modules:
                    yield name


def _reached_from(name: str, calls: Mapping[str, set[str]]) -> set[str]:
    """Return all that a function calls, directly or not. Functions are told apart only by name."""
    reached: set[str] = set()
    pending = [name]
    while pending:
        new = calls.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached


def _passed_names(tree: ast.Module) -> Iterator[str]:
    """Yield the names that are put in a list or a mapping, as an agent's tools are."""
    for node in ast.walk(tree):
        if isinstance(node, ast.List | ast.Dict):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            yield from (each.id for each in items if isinstance(each, ast.Name))
