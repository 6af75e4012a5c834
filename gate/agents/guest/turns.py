"""Speaks the gate's line protocol on behalf of a Python function, class or step-style agent."""

from __future__ import annotations

import functools
import inspect
import json
import threading
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .callables import Tools
from .errors import error_message
from .patching import PatchError, patching
from .tracing import forward_spans


def serve(guest: Any) -> None:
    """Load the agent that the gate names, then answer turns until the gate exits."""
    settings = guest.receive()
    trial: _TrialState | None = None

    def call_world(tool: str, args: dict[str, Any]) -> Any:
        if trial is None:
            raise RuntimeError(f"the function that `patch` makes {tool} was called outside a trial")
        return trial.call(tool, {name: each for name, each in args.items() if guest.can_send(each)})

    try:
        guest.module_of(settings["python"])
        with patching(settings["patch"], call_world):
            target = guest.load(settings["python"])
            make = _maker(guest, settings["python"], target)
        server = "server" in _parameters(_entry_point(target))
    except PatchError as error:
        guest.send({"type": "error", "error": str(error), "cause": "patch"})
        return
    except BaseException as error:  # noqa: BLE001
        guest.send(error_message(error))
        return

    def deliver(span: Any) -> None:
        if trial:
            trial.add_span(span)

    listening = False
    while True:
        # An agent may import its framework only when it is first called.
        listening = listening or forward_spans(deliver, expected=bool(settings["own_tools"]))
        guest.send({"type": "ready", "server": server})
        turn = guest.receive()
        if trial is None or trial.id != turn["trial"]:
            trial = _TrialState(guest, make, turn)
        trial.answer(turn)


def _maker(guest: Any, reference: str, target: Any) -> Callable[[], Any]:
    """Return what makes a trial's agent. A class, or a method of one, needs a new instance."""
    if inspect.isclass(target):
        return target
    owner, _, name = reference.rpartition(".")
    if ":" in owner and inspect.isfunction(target) and list(_parameters(target))[:1] == ["self"]:
        its_class = guest.load(owner)
        return lambda: getattr(its_class(), name)
    return lambda: target


def _entry_point(target: Any) -> Any:
    """Return the function to call: an object's `act` or `respond`, or else the object itself."""
    for name in ("act", "respond"):
        if hasattr(target, name):
            return getattr(target, name)
    if not callable(target):
        raise TypeError(f"a {type(target).__name__} is not callable; name a function that runs it")
    return target.__call__ if inspect.isclass(target) else target


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


@functools.cache
def _loop() -> Any:
    """Return the process's only event loop. A client made at import is tied to its first loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _await(work: Any) -> Any:
    """Run an awaitable. If it fails, cancel its tasks, or they would resume in the next trial."""
    import asyncio

    loop = _loop()
    before = asyncio.all_tasks(loop)
    try:
        return loop.run_until_complete(work)
    except BaseException:
        for task in asyncio.all_tasks(loop) - before:
            task.cancel()
        raise


def _invoke(function: Callable[..., Any], available: dict[str, Any], first: list[str]) -> Any:
    """Call a function with the `available` values that its parameters name.

    Leading required parameters with other names get the values that `first` names, in order.
    """
    values, named = [], {}
    for index, (name, parameter) in enumerate(_parameters(function).items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name not in available and parameter.default is not parameter.empty:
            continue
        if name not in available and index >= len(first):
            raise TypeError(
                f"unknown parameter {name!r}; the gate can pass: {', '.join(available)}"
            )
        value = available[name if name in available else first[index]]
        if parameter.kind is parameter.POSITIONAL_ONLY:
            values.append(value)
        else:
            named[name] = value
    result = function(*values, **named)
    return _await(result) if inspect.isawaitable(result) else result


class _TrialState:
    """The state that is kept between the turns of one trial, and dropped when it ends."""

    def __init__(self, guest: Any, make: Callable[[], Any], turn: dict[str, Any]) -> None:
        self.id = turn["trial"]
        self._guest, self._make = guest, make
        self._function: Any = None
        self._tools: Tools | None = None
        self._steps: list[dict[str, Any]] = []
        self._lock = threading.RLock()
        self._in_turn = False
        self._began = time.time_ns()

    def answer(self, turn: dict[str, Any]) -> None:
        self._in_turn = True
        try:
            last = {"type": "reply", "reply": self._run(turn)}
        except BaseException as error:  # noqa: BLE001
            last = error_message(error)
        with self._lock:
            self._in_turn = False
            try:
                self._guest.send(last)
            except (TypeError, ValueError, RecursionError) as error:
                self._guest.send({"type": "error", "error": f"its reply is not JSON data: {error}"})

    def add_span(self, span: Any) -> None:
        with self._lock:
            if self._in_turn and span.start_time >= self._began:
                self._guest.send({"type": "spans", "spans": [json.loads(span.to_json())]})

    def _run(self, turn: dict[str, Any]) -> Any:
        if self._function is None:
            self._function = _entry_point(self._make())
            self._tools = Tools(turn["tools"], self.call)
        available = {
            **{name: turn[name] for name in ("message", "history", "seed", "trial")},
            "tools": self._tools,
            "workspace": Path(turn["workspace"]) if "workspace" in turn else None,
            "say": lambda text: self._send({"type": "say", "text": text}),
            "report": lambda **parts: self._send({**parts, "type": "report"}),
            "server": types.SimpleNamespace(**turn.get("server", {})),
        }
        names = list(_parameters(self._function))
        acts = getattr(self._function, "__name__", "") == "act" and names[:1] != ["message"]
        if acts or names[:1] == ["state"]:
            return self._take_steps(available, "message" in names)
        result = _invoke(self._function, available, ["message", "tools"])
        if inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise TypeError("the agent returned a generator; join its pieces and return the text")
        return result

    def _take_steps(self, available: dict[str, Any], takes_message: bool) -> Any:
        while True:
            state = self._send({"type": "step"})["state"]
            if not takes_message and isinstance(state, (dict, type(None))):
                state = {"input": available["message"], **(state or {})}
            now = {**available, "state": state, "history": list(self._steps)}
            action = _invoke(self._function, now, ["state", "history"])
            if not isinstance(action, dict):
                raise TypeError(f"a step must return a dict, not {type(action).__name__}")
            if action.get("type") == "finish":
                self._steps.append({"action": action, "result": None})
                return {"reply": "", **{k: v for k, v in action.items() if k != "type"}}
            name = action.get("name") or action.get("tool")
            if not isinstance(name, str):
                raise TypeError(f'a step needs the "name" of a tool, or "type": "finish": {action}')
            result = self.call(name, action.get("args", action.get("arguments", {})))
            self._steps.append({"action": action, "result": result})

    def call(self, name: str, args: Any) -> Any:
        return self._send({"type": "call", "name": name, "args": args})["result"]

    def _send(self, message: dict[str, Any]) -> Any:
        """Send a message, and wait for the answer if it is of a type that has one."""
        with self._lock:
            if not self._in_turn:
                raise RuntimeError(
                    "these tools belong to a turn that has ended; use the ones that are passed in"
                )
            self._guest.send(message)
            return self._guest.receive() if message["type"] in ("call", "step") else None
