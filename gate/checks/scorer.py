"""Scoring trials, with the processes and the judge that some checks need."""

import functools
import os
import threading
from typing import TYPE_CHECKING

from gate.checks.judged import read_rubric
from gate.checks.programs import read_code, read_python
from gate.checks.reading import Readers
from gate.checks.sandbox.functions import Functions
from gate.checks.scene import Reading, Scene
from gate.checks.score import score
from gate.records.case import BoundCase
from gate.records.checks import CodeCheck
from gate.records.model import Models
from gate.records.trace import Trace
from gate.records.trial import Score

if TYPE_CHECKING:
    from gate.checks.sandbox.code import Sandbox


class Scorer:
    """Safe across threads. With no `models`, a rubric cannot be evaluated."""

    def __init__(self, models: Models | None) -> None:
        self._cores = os.cpu_count() or 1
        self._lock = threading.Lock()
        self._sandbox: Sandbox | None = None
        self._functions = Functions(self._cores * 2)
        self._readers = Readers(
            {
                "python": functools.partial(read_python, self._functions.run),
                "code": self._read_code,
                "rubric": functools.partial(read_rubric, models),
            }
        )

    def score(self, case: BoundCase, trace: Trace) -> Score:
        """Score a trace against a case that is already instantiated for its seed.

        A judge, sandbox or function that breaks leaves its own check unknown, and no other.
        """
        return score(case, trace, self._readers)

    def notes(self) -> list[str]:
        """What the report should say about how the checks were run."""
        return list(self._sandbox.notes) if self._sandbox else []

    def close(self) -> None:
        """Stop every process and container that was started."""
        self._functions.close()
        if self._sandbox:
            self._sandbox.close()

    def _read_code(self, check: CodeCheck, scene: Scene) -> Reading:
        from gate.checks.sandbox.code import Sandbox

        with self._lock:
            self._sandbox = self._sandbox or Sandbox(self._cores)
        return read_code(self._sandbox.run, check, scene)
