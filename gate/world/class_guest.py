"""Runs a Python world's class in a worker process. It may import only the standard library."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import enum
import inspect
import json
import os
import random
import re
import signal
import traceback
import types
import typing
from collections import abc
from pathlib import Path
from typing import Any

_LIFE_CYCLE = ("initial_state", "execute", "update_state", "check_success")
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FORMATS = {datetime.date: "date", datetime.datetime: "date-time", datetime.time: "time"}
# The exit code of a finished trial. It is not 0, which the user's code could exit with mid-trial.
_FINISHED = 87


def serve(guest: Any) -> None:
    """Import the class once, then fork for each trial, so that no global outlives a trial."""
    while True:
        opening = guest.receive()
        try:
            kind = guest.load(opening["class"])
        except Exception as error:  # noqa: BLE001 - importing runs the user's code
            guest.send(_bug_report(error))
            return
        # SIGTERM is held back until both processes have their handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        if (child := os.fork()) == 0:
            code = 1
            try:
                code = _serve_trial(guest, kind, opening["start"])
            finally:
                os._exit(code)
        _await_trial(child)


def _await_trial(child: int) -> None:
    """Wait for a trial's process, and pass SIGTERM on to it. Return only if it finished."""
    stopped = []

    def pass_on(*_: object) -> None:
        stopped.append(True)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGTERM)

    _on_sigterm(pass_on)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _on_sigterm(signal.SIG_DFL)
    if code != _FINISHED or stopped:
        os._exit(abs(code))


def _on_sigterm(handler: Any) -> None:
    signal.signal(signal.SIGTERM, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


class _Stopped(BaseException):
    """The gate ended the trial early, or has itself ended."""


def _stop(*_: object) -> None:
    _on_sigterm(_carry_on)
    raise _Stopped


def _carry_on(*_: object) -> None:
    """Ignore a signal. Unlike `SIG_IGN`, this is not inherited by the programs that we start."""


def _serve_trial(guest: Any, kind: Any, start: dict[str, Any]) -> int:
    """Answer one trial's requests, and tear the instance down however the trial ends."""
    instance = None
    early: list[object] = []
    try:
        # A constructor is left to finish, since only then is there an instance to tear down.
        _on_sigterm(lambda *_: early.append(True))
        instance = _Instance(kind, start)
        _on_sigterm(_stop)
        if early:
            _stop()
        instance.begin(start["state"])
        guest.send({"state": instance.snapshot()})
        # `receive` would end the process at once if the gate has gone.
        while guest.await_message():
            message = guest.receive()
            request = message.pop("do")
            guest.send(getattr(instance, request)(**message))
            if request == "teardown":
                return _FINISHED
        _stop()
    except BaseException as error:  # noqa: BLE001 - the user's code, which may even call exit
        _on_sigterm(_carry_on)
        if not isinstance(error, _Stopped):
            guest.send(_bug_report(error))
    finally:
        # Nobody reads the log any longer, so a write to it could block or fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.dup2(2, 1)
        if instance:
            instance.teardown()
    return 1


def _bug_report(error: BaseException) -> dict[str, str]:
    return {"bug": f"{_raised(error)}: {error}"}


def _raised(error: BaseException) -> str:
    """Return an exception's type and place, without its text."""
    here = Path.cwd()
    frames = traceback.extract_tb(error.__traceback__)
    places = [
        (Path(frame.filename), frame.lineno) for frame in frames if frame.filename != __file__
    ]
    own = [f" at {file.relative_to(here)}:{line}" for file, line in places if here in file.parents]
    return f"raised {type(error).__name__}{own[-1] if own else ''}"


class _Instance:
    """One trial's instance of the user's class.

    Its state is its public data attributes, plus the result of `initial_state` if it has that
    method.
    """

    def __init__(self, kind: Any, start: dict[str, Any]) -> None:
        random.seed(start["seed"])
        now = start.get("now") and datetime.datetime.fromisoformat(start["now"])
        offered = {"vars": start["vars"], "seed": start["seed"], "now": now}
        wanted = inspect.signature(kind).parameters
        given = {name: offered[name] for name in wanted if offered.get(name) is not None}
        self._world = kind(**given)
        self._loop: Any = None
        self._torn_down = False

    def begin(self, state: dict[str, Any]) -> None:
        world = self._world
        self._tools = _tools_of(world)
        self._stepwise = hasattr(world, "execute") and "execute" not in self._tools
        self._view = self._wait(world.initial_state()) if hasattr(world, "initial_state") else {}
        self.merge(state)

    def snapshot(self) -> Any:
        view = self._view if isinstance(self._view, dict) else {"state": self._view}
        own = {k: v for k, v in _attributes(self._world).items() if k != "tools"}
        return _as_json(own | view)

    def describe(self) -> dict[str, Any]:
        return {
            "tools": {name: _describe(tool) for name, tool in self._tools.items()},
            "judges": hasattr(self._world, "check_success"),
            "executes": self._stepwise,
        }

    def merge(self, state: dict[str, Any]) -> dict[str, Any]:
        for key, value in state.items():
            in_view = isinstance(self._view, dict) and key in self._view
            if in_view:
                _merge_into(self._view, {key: value})
            if hasattr(self._world, key) or not in_view:
                _merge_into(self._world, {key: value})
        return {}

    def view(self) -> dict[str, Any]:
        return {"view": _as_json(self._view)}

    def run(self, name: str, args: dict[str, Any]) -> dict[str, Any]:
        before = self.snapshot()
        try:
            result = self._wait(self._execute(name, args))
        except Exception as error:
            if (refusal := _refusal(error, args)) is None:
                raise
            return {"error": refusal}
        if hasattr(self._world, "update_state"):
            updated = self._wait(self._world.update_state(self._view, result))
            self._view = self._view if updated is None else updated
        value = _as_json(result)
        if isinstance(value, str) and re.match(r"error\s*:", value, re.IGNORECASE):
            return {"error": value}
        if isinstance(value, dict) and value.get("error"):
            return {"error": value["error"] if _is_message(value) else json.dumps(value)}
        return {"value": value, "writes": self.snapshot() != before}

    def finish(self) -> dict[str, Any]:
        success = None
        if hasattr(self._world, "check_success"):
            success = self._wait(self._world.check_success())
            if success is None or isinstance(success, tuple):
                return {"bug": f"gave {success!r} from check_success, which must be true or false"}
        return {"state": self.snapshot(), "success": None if success is None else bool(success)}

    def teardown(self) -> dict[str, Any]:
        """Call the class's `_teardown`, once. An error's text is left out: it may be held out."""
        _on_sigterm(_carry_on)
        due, self._torn_down = not self._torn_down, True
        try:
            if due and hasattr(self._world, "_teardown"):
                self._wait(self._world._teardown())
        except BaseException as error:  # noqa: BLE001 - the user's code, which may even call exit
            return {"bug": _raised(error)}
        return {}

    def _execute(self, name: str, args: dict[str, Any]) -> Any:
        if self._stepwise:
            return self._world.execute(
                {"type": "tool", "name": name, "tool": name, "args": args, "arguments": args}
            )
        tool = self._tools[name]
        hints = _hints(tool)
        return tool(**{key: _converted(value, hints.get(key)) for key, value in args.items()})

    def _wait(self, result: Any) -> Any:
        if not inspect.isawaitable(result):
            return result
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(result)


def _is_message(value: dict[str, Any]) -> bool:
    return len(value) == 1 and isinstance(value["error"], str)


def _tools_of(world: Any) -> dict[str, Any]:
    """Return the tools in `self.tools`, a mapping or a list, or else every public method."""
    listed = getattr(world, "tools", None)
    if isinstance(listed, abc.Mapping):
        return dict(listed)
    if isinstance(listed, (list, tuple)):
        return dict(_listed_tool(world, each) for each in listed)
    methods = inspect.getmembers(type(world), inspect.isfunction)
    names = [name for name, _ in methods if name[0] != "_" and name not in _LIFE_CYCLE]
    return {name: getattr(world, name) for name in names}


def _listed_tool(world: Any, entry: Any) -> tuple[str, Any]:
    """Return the name and tool for a function, a name, or a model API's tool description."""
    if callable(entry):
        return entry.__name__, entry
    name = entry.get("function", entry)["name"] if isinstance(entry, dict) else entry
    return name, getattr(world, name, entry)


def _refusal(error: Exception, args: dict[str, Any]) -> str | None:
    """Return the error to give the agent if its call caused this exception, or None."""
    if any(kind.__name__ == "ToolError" for kind in type(error).__mro__):
        return str(error) or "refused"
    for name, value in args.items():
        if isinstance(error, KeyError) and error.args == (value,):
            return f'unknown {name} "{value}"'
        quoted = rf"(?<!\w){re.escape(str(value) or repr(value))}(?!\w)"
        if isinstance(error, ValueError) and re.search(quoted, str(error)):
            return str(error)
    numbers = [name for name, value in args.items() if type(value) in (int, float)]
    if numbers and isinstance(error, (OverflowError, ZeroDivisionError, IndexError)):
        return f"invalid {' or '.join(numbers)}: {error}"
    return None


def _attributes(holder: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(holder):
        found = {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder)}
    else:
        found = {}
    found |= getattr(holder, "__dict__", {})
    return {name: each for name, each in found.items() if name[0] != "_" and not callable(each)}


def _as_json(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Return `value` as JSON data that is the same from run to run."""
    if isinstance(value, enum.Enum):
        return _as_json(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if id(value) in within:
        return None
    within = (*within, id(value))
    if isinstance(value, abc.Mapping):
        return {str(_as_json(key)): _as_json(each, within) for key, each in value.items()}
    if isinstance(value, abc.Set):
        return sorted((_as_json(each, within) for each in value), key=repr)
    if isinstance(value, abc.Collection) and not isinstance(value, bytes):
        return [_as_json(each, within) for each in value]
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if found := _attributes(value):
        return _as_json(found, within)
    return re.sub(r" at 0x\w+", "", str(value))


def _merge_into(holder: Any, state: dict[str, Any]) -> None:
    """Merge in place, since the class may hold other references to its containers."""
    for key, value in state.items():
        is_mapping = isinstance(holder, dict)
        slot = next((each for each in holder if str(each) == key), key) if is_mapping else key
        old = holder.get(slot) if is_mapping else getattr(holder, key, None)
        if isinstance(value, dict) and (isinstance(old, dict) or _attributes(old)):
            _merge_into(old, value)
        elif is_mapping:
            holder[slot] = value
        else:
            setattr(holder, key, value)


def _hints(tool: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(tool)
    except (NameError, TypeError):
        return {}


def _describe(tool: Any) -> dict[str, Any]:
    if isinstance(tool, dict):
        given = tool.get("function", tool)
        return {key: given[key] for key in ("description", "parameters") if key in given}
    if not callable(tool):
        return {}
    hints, parameters = _hints(tool), inspect.signature(tool).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    schema = {
        "type": "object",
        "properties": {each.name: _schema(hints.get(each.name)) for each in named},
        "required": [each.name for each in named if each.default is each.empty],
        "additionalProperties": any(each.kind is each.VAR_KEYWORD for each in parameters),
    }
    return {"description": inspect.getdoc(tool) or "", "parameters": schema}


def _schema(hint: Any) -> dict[str, Any]:
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(each) for each in inner]}
    if origin is typing.Literal:
        return {"enum": list(inner)}
    if origin in _TYPES:
        return {"type": _TYPES[origin]}
    if origin in _FORMATS:
        return {"type": "string", "format": _FORMATS[origin]}
    if not isinstance(origin, type):
        return {}
    if issubclass(origin, enum.Enum):
        return {"enum": [each.value for each in origin]}
    if issubclass(origin, abc.Mapping):
        return {"type": "object"}
    if issubclass(origin, abc.Collection):
        return {"type": "array", "items": _schema(inner[0]) if len(inner) == 1 else {}}
    return {}


def _converted(value: Any, hint: Any) -> Any:
    """Convert a JSON value to the type that the signature asks for."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        others = [each for each in typing.get_args(hint) if each is not type(None)]
        return _converted(value, others[0]) if len(others) == 1 and value is not None else value
    if hint in _FORMATS:
        try:
            return hint.fromisoformat(value)
        except ValueError:
            raise ValueError(f'"{value}" is not a valid {_FORMATS[hint]}') from None
    if hint is int or (isinstance(hint, type) and issubclass(hint, enum.Enum)):
        return hint(value)
    return value
