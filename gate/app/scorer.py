"""Scoring trials, with the processes and models that some checks need."""

from gate.records.case import BoundCase
from gate.records.model import Models
from gate.records.trace import Trace
from gate.records.trial import Score
from gate.scoring.reading import Readers
from gate.scoring.score import score


class Scorer:
    """Safe across threads."""

    def __init__(self, models: Models) -> None:
        self._readers = Readers({})

    def score(self, case: BoundCase, trace: Trace) -> Score:
        """Score a trace against a case that is already instantiated for its seed."""
        return score(case, trace, self._readers)

    def notes(self) -> list[str]:
        """What the report should say about how the checks were run."""
        return []

    def close(self) -> None:
        """Stop every process that was started."""
