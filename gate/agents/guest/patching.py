"""Replacing one of the agent's functions with a tool of the world."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .callables import CallTool

_RECEIVERS = ("self", "cls")
_TEMPLATE = """
def outer({names}):
    {kind} replaced(*values, _stand_in, **named):
        ({names})
        return _stand_in(*values, **named)
    return replaced
"""


class PatchError(Exception):
    """A function cannot be replaced, so the agent must not run."""


@contextlib.contextmanager
def patching(tools: dict[str, str], call: CallTool) -> Iterator[None]:
    """Make each `package.module.function` call its tool of the world, from this block on.

    The block imports the agent. Any module that it did not import is imported afterwards, so that
    a wrong name shows before the first trial.
    """
    patches = [_ImportPatch(target, tool, call) for target, tool in tools.items()]
    yield
    for patch in patches:
        patch.require_applied()


class _ImportPatch:
    """An import finder that patches a module's file, under whichever name it is imported."""

    def __init__(self, target: str, tool: str, call: CallTool) -> None:
        self._target, self._tool, self._call = target, tool, call
        self._module, self._file, self._path = _locate(target)
        self._applied = self._searching = False
        for name, module in list(sys.modules.items()):
            if name == self._module or self._is_file(
                getattr(module, "__dict__", {}).get("__file__")
            ):
                self._apply(module)
        sys.meta_path.insert(0, self)

    def require_applied(self) -> None:
        if not self._applied:
            module = importlib.import_module(self._module)
            if not self._applied:
                self._apply(module)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if self._searching or name.rpartition(".")[2] != self._module.rpartition(".")[2]:
            return None
        self._searching = True
        try:
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._searching = False
        if spec and self._is_file(spec.origin):
            run = spec.loader.exec_module

            def run_and_patch(module: Any) -> None:
                run(module)
                self._apply(module)

            spec.loader.exec_module = run_and_patch
        return spec

    def _is_file(self, file: Any) -> bool:
        return bool(self._file) and isinstance(file, str) and Path(file).resolve() == self._file

    def _apply(self, module: Any) -> None:
        try:
            owner = functools.reduce(getattr, self._path[:-1], module)
            _replace(owner, self._path[-1], self._tool, self._call)
        except (AttributeError, TypeError) as error:
            raise PatchError(f"`patch` cannot replace {self._target}: {error}") from None
        self._applied = True


def _locate(target: str) -> tuple[str, Path | None, list[str]]:
    """Return the name and the file of a target's module, and the attributes that follow it."""
    words, found = target.split("."), None
    for count in range(1, len(words)):
        if (spec := importlib.util.find_spec(".".join(words[:count]))) is None:
            break
        file = Path(spec.origin).resolve() if spec.origin and spec.has_location else None
        found = ".".join(words[:count]), file, words[count:]
        if spec.submodule_search_locations is None:
            break
    if found is None:
        raise PatchError(f"`patch` cannot replace {target}: there is no module {words[0]}")
    return found


def _replace(owner: Any, name: str, tool: str, call: CallTool) -> None:
    """Replace a function's code, so that every reference to it follows, even in a list of tools."""
    original = getattr(owner, name)
    if not inspect.isroutine(original):
        raise TypeError(f"it is a {type(original).__name__}; name the function beneath it")
    signature = _signature(original)

    def stand_in(*values: Any, **named: Any) -> Any:
        return call(tool, _arguments(signature, values, named))

    async def awaited(*values: Any, **named: Any) -> Any:
        return stand_in(*values, **named)

    is_async = inspect.iscoroutinefunction(original)
    if inspect.isfunction(original):
        _replace_code(original, stand_in, is_async)
        vars(original)["__signature__"] = signature
    else:
        replacement = functools.wraps(original)(awaited if is_async else stand_in)
        setattr(owner, name, staticmethod(replacement) if inspect.isclass(owner) else replacement)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:
        raise TypeError("its parameters are unknown; name a function that calls it") from None


def _arguments(signature: inspect.Signature, values: Any, named: dict[str, Any]) -> dict[str, Any]:
    """Return a call's arguments by name, with the function's defaults other than None."""
    bound = signature.bind(*values, **named)
    given = set(bound.arguments)
    bound.apply_defaults()
    args = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            args.update(value)
        elif name not in _RECEIVERS and (name in given or isinstance(value, (str, int, float))):
            args[name] = value
    return {name: value for name, value in args.items() if value is not None}


def _replace_code(function: Any, stand_in: Callable[..., Any], is_async: bool) -> None:
    # The new code must have as many free variables as the function has cells.
    cells = range(len(function.__code__.co_freevars))
    names = "".join(f"_{number}," for number in cells)
    scope: dict[str, Any] = {}
    exec(_TEMPLATE.format(names=names, kind="async def" if is_async else "def"), scope)
    function.__code__ = scope["outer"](*cells).__code__
    function.__defaults__, function.__kwdefaults__ = None, {"_stand_in": stand_in}
