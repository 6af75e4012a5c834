"""Worlds written as Python classes, which run in worker processes with a clean environment."""

import contextlib
import functools
import sys
from pathlib import Path
from typing import Any

from gate.errors import Unmeasured
from gate.process.environment import clean_environment
from gate.process.worker import WorkerDied, WorkerPool, python_worker
from gate.records.protocols import ToolResult
from gate.records.trace import state_changes
from gate.syntax.inert import for_terminal

_SCRIPT = Path(__file__).with_name("class_guest.py")
# Starting includes the user's imports, on a machine that may be busy.
_START_SECONDS = 120
# How long `_teardown` has when a trial ends early.
_GRACE_SECONDS = 10


class ClassHost:
    """The worker processes that run one class. It is thread-safe."""

    def __init__(self, root: Path, reference: str) -> None:
        self._reference = reference
        self._pool = WorkerPool(
            lambda: python_worker(_SCRIPT, root, clean_environment(), grace=_GRACE_SECONDS)
        )

    def open(self, start: dict[str, Any], seconds: float) -> "ClassBackend":
        """Create an instance. Each call of one of its methods may take `seconds`."""
        return ClassBackend(self._pool, self._reference, start, seconds)

    def close(self) -> None:
        self._pool.close()


class ClassBackend:
    """One instance of the class. Whatever goes wrong in it raises `Unmeasured`."""

    def __init__(
        self, pool: WorkerPool, reference: str, start: dict[str, Any], seconds: float
    ) -> None:
        self._reference, self._seconds = reference, seconds
        self._lease = contextlib.ExitStack()
        self._broken: Unmeasured | None = None
        try:
            self._worker = self._lease.enter_context(pool.lend())
        except WorkerDied as error:
            raise Unmeasured(f"the world {reference} {error}") from None
        opening = {"do": "open", "class": reference, "start": start}
        self._start = self._request(opening, _START_SECONDS)["state"]

    def describe(self) -> dict[str, Any]:
        """Return its `tools`, `judges` (it has `check_success`) and `executes` (`execute`)."""
        return self._request({"do": "describe"})

    def run(self, name: str, args: dict[str, Any]) -> ToolResult:
        answer = self._request({"do": "run", "name": name, "args": args})
        return ToolResult(answer.get("value"), answer.get("error"), answer.get("writes", False))

    def merge(self, state: dict[str, Any]) -> None:
        self._request({"do": "merge", "state": state})

    def view(self) -> Any:
        return self._request({"do": "view"})["view"]

    def finish(self) -> dict[str, Any]:
        answer = self._request({"do": "finish"})
        try:
            self._request({"do": "teardown"})
        except Unmeasured as error:
            # The trial was measured. As an error it would be retried, which could hide a failure.
            _warn_once(f"Warning: in _teardown, {error}")
        self._broken = Unmeasured("the trial is over")
        self._lease.close()
        changes = state_changes(self._start, answer["state"])
        return {"start_state": self._start, "changes": changes, "success": answer["success"]}

    def abandon(self) -> None:
        """Stop the worker, once it has called the class's `_teardown`."""
        self._broken = self._broken or Unmeasured("the trial is over")
        # The pool destroys a worker whose lease ends with an exception.
        self._lease.__exit__(Unmeasured, self._broken, None)

    def _request(self, message: dict[str, Any], seconds: float | None = None) -> dict[str, Any]:
        if self._broken:
            raise self._broken
        seconds = seconds or self._seconds
        try:
            self._worker.send(message, seconds)
            answer = self._worker.receive(seconds)
        except TimeoutError:
            answer = {"bug": f"did not answer within {seconds:g} s"}
        except WorkerDied as error:
            answer = {"bug": str(error)}
        if "bug" in answer:
            self._broken = Unmeasured(f"the world {self._reference} {answer['bug']}")
            self.abandon()
            raise self._broken
        return answer


@functools.cache
def _warn_once(message: str) -> None:
    print(for_terminal(message), file=sys.stderr)
