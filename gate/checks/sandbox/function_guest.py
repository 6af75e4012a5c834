"""Calls the functions of Python checks. It runs in a worker process: standard library only."""

import inspect
import traceback
from pathlib import Path
from typing import Any


class TrialView:
    """What a check's function is given. A field is fetched when first read: state can be large."""

    def __init__(self, guest: Any, names: list[str]) -> None:
        self._guest, self._names = guest, names

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._names:
            raise AttributeError(f'a trial has no "{name}"; it has {", ".join(self._names)}')
        self._guest.send({"want": name})
        setattr(self, name, value := self._guest.receive()["value"])
        return value


def _user_frame(error: BaseException) -> traceback.FrameSummary | None:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(Path.cwd())]
    return next((frame for frame in reversed(own) if frame.filename != __file__), None)


def _verdict(function: Any, trial: TrialView, args: dict[str, Any]) -> dict[str, Any]:
    try:
        result = function(trial, **args)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
    except AssertionError as error:
        frame = _user_frame(error)
        return {"holds": False, "detail": str(error) or f"failed: {frame and frame.line}"}
    holds, detail = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    if not isinstance(holds, bool):
        return {"error": f"returned {result!r:.80}, not True, False or (True or False, reason)"}
    return {"holds": holds, "detail": f"returned {holds}" if detail is None else str(detail)}


def serve(guest: Any) -> None:
    functions: dict[str, Any] = {}
    while True:
        job = guest.receive()
        try:
            if job["function"] not in functions:
                functions[job["function"]] = guest.load(job["function"])
            answer = _verdict(
                functions[job["function"]], TrialView(guest, job["fields"]), job["args"]
            )
        except BaseException as error:  # noqa: BLE001
            frame = _user_frame(error)
            place = f" at {Path(frame.filename).name}:{frame.lineno}" if frame else ""
            answer = {"error": f"raised {type(error).__name__}{place}: {error}"}
        guest.send(answer)
