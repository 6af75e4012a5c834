"""Finding the Python functions and web services that could be an agent."""

import ast
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from gate.commands.scaffold.clients import uses_model
from gate.commands.scaffold.python_code import Function, code_of

_MESSAGE = re.compile(r"(user_?)?(message|msg|input|prompt|query|question|request|text|task)")
# How the clients and the frameworks are asked for an answer.
_ASKS_MODEL = re.compile(
    r"\.a?(create|stream|run(_\w+)?|invoke|chat|kickoff|generate_content\w*|send_message\w*"
    r"|tool_runner|post)|\.?(a?completion|urlopen)"
)
_GIVEN_BY_GATE = {"history", "tools", "seed", "trial", "workspace", "say", "report", "server"}


def entry_points(trees: Mapping[Path, ast.Module], folder: Path) -> list[str]:
    """Return `file.py:name`, from the working folder, for what takes a message and asks a model.

    Tools, and helpers that another of these calls, are left out.
    """
    calls = _calls_by_name(trees)
    found = {
        (file, name): reached
        for file, tree in trees.items()
        for name in _message_takers(tree)
        if any(map(_ASKS_MODEL.fullmatch, reached := _reached_from(_as_called(name), calls)))
        and uses_model(code_of(f"{file}:", folder))
    }
    helpers = {
        each for (_, name), reached in found.items() for each in reached - {_as_called(name)}
    }
    tools = {name for tree in trees.values() for name in _listed_names(tree)} if found else set()
    return [
        f"{os.path.relpath(file)}:{name}"
        for file, name in found
        if _as_called(name) not in helpers | tools
    ]


def service_commands(trees: Mapping[Path, ast.Module], folder: Path) -> Iterator[str]:
    """Yield a command that starts each FastAPI or Flask app whose code uses a model."""
    for file, tree in trees.items():
        for node in tree.body:
            match node:
                case ast.Assign(
                    targets=[ast.Name(id=name)],
                    value=ast.Call(func=ast.Name(id="FastAPI" | "Flask" as framework)),
                ) if uses_model(code_of(f"{file}:", folder)):
                    path = os.path.relpath(file)
                    if framework == "Flask":
                        yield f"flask --app {shlex.quote(f'{path}:{name}')} run --port {{port}}"
                    else:
                        module = path.removeprefix("src/").removesuffix(".py").replace("/", ".")
                        inside = " --app-dir src" if path.startswith("src/") else ""
                        yield f"uvicorn {shlex.quote(f'{module}:{name}')}{inside} --port {{port}}"


def _message_takers(tree: ast.Module) -> Iterator[str]:
    """Yield `function` or `Class.method` for each that the gate could call as it is."""
    for node in tree.body:
        if isinstance(node, Function) and _takes_message(node, _required(node)):
            yield node.name
        elif isinstance(node, ast.ClassDef):
            methods = {each.name: each for each in node.body if isinstance(each, Function)}
            if "__init__" not in methods or not _required(methods["__init__"])[1:]:
                for name, method in methods.items():
                    if _takes_message(method, _required(method)[1:]):
                        yield f"{node.name}.{name}"


def _required(function: Function) -> list[ast.arg]:
    listed = function.args.args
    return listed[: len(listed) - len(function.args.defaults)]


def _takes_message(function: Function, required: list[ast.arg]) -> bool:
    # A decorator makes a tool or a route.
    if function.decorator_list or function.name.startswith("_"):
        return False
    own = [each for each in required if each.arg not in _GIVEN_BY_GATE]
    if len(own) != 1 or not _MESSAGE.fullmatch(own[0].arg):
        return False
    return own[0].annotation is None or ast.unparse(own[0].annotation) == "str"


def _as_called(name: str) -> str:
    """Return a function's name, or `.method` for `Class.method`, since calls name no class."""
    return name[name.index(".") :] if "." in name else name


def _calls_by_name(trees: Mapping[Path, ast.Module]) -> dict[str, set[str]]:
    """Return what each function, class and `.method` calls."""
    calls: dict[str, set[str]] = defaultdict(set)
    modules = {file.stem for file in trees}
    for node in (node for tree in trees.values() for node in tree.body):
        if isinstance(node, Function | ast.ClassDef):
            calls[node.name].update(_called_names(node, modules))
        for method in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(method, Function):
                calls[f".{method.name}"].update(_called_names(method, modules))
    return calls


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


def _listed_names(tree: ast.Module) -> Iterator[str]:
    """Yield the names that are put in a list or a mapping, as an agent's tools are."""
    for node in ast.walk(tree):
        if isinstance(node, ast.List | ast.Dict):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            yield from (each.id for each in items if isinstance(each, ast.Name))
