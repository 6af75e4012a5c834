"""Counting paired trials over many cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

from gate.records.evidence import Observation
from gate.verdict.e_values import PassCount, proof_from_disagreements


@dataclass(slots=True)
class PairCounts:
    """Counts of paired trials of an earlier agent and the change."""

    total: int = 0
    both: int = 0
    worse: int = 0
    """Pairs in which only the earlier agent passed."""
    better: int = 0

    def add(self, pairs: Iterable[tuple[Observation, Observation]]) -> None:
        for old, new in pairs:
            passed = (old.outcome == "pass", new.outcome == "pass")
            self.total += 1
            self.both += passed == (True, True)
            self.worse += passed == (True, False)
            self.better += passed == (False, True)

    @property
    def before(self) -> PassCount:
        return self.both + self.worse, self.total

    @property
    def after(self) -> PassCount:
        return self.both + self.better, self.total

    @property
    def proof(self) -> float:
        return proof_from_disagreements(self.worse, self.better)

    @property
    def loss(self) -> float:
        """The fall in the pass rate."""
        return (self.worse - self.better) / max(1, self.total)

    @property
    def standard_error(self) -> float:
        """That of `loss`, with two disagreements added so that few pairs never look certain."""
        return sqrt(self.worse + self.better + 2) / max(1, self.total)
