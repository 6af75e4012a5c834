"""The processes and models that some checks need. The trials of a run share them."""

import os
import threading
from typing import TYPE_CHECKING

from gate.checks.sandbox.functions import FunctionRunner
from gate.records.model import Models

if TYPE_CHECKING:
    from gate.checks.sandbox.code import Sandbox


class CheckResources:
    """The judge's models, the workers for `python` checks, and the sandbox for `code` checks.

    It is thread-safe, and starts no process until a check needs one.
    """

    def __init__(self, models: Models | None) -> None:
        self._cores = os.cpu_count() or 1
        self._lock = threading.Lock()
        self._sandbox: Sandbox | None = None
        self.models = models
        self.functions = FunctionRunner(self._cores * 2)

    def sandbox(self) -> "Sandbox":
        from gate.checks.sandbox.code import Sandbox

        with self._lock:
            self._sandbox = self._sandbox or Sandbox(self._cores)
            return self._sandbox

    def notes(self) -> list[str]:
        """Return what the report should say about how the checks were run."""
        return list(self._sandbox.notes) if self._sandbox else []

    def close(self) -> None:
        """Stop every process and container that was started."""
        self.functions.close()
        if self._sandbox:
            self._sandbox.close()
