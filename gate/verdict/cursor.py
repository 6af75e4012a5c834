"""How the verdict rule reads its evidence, and how it asks for more.

The rule is written as if trials were available whenever it wants them. Each call of `decide` runs
it again from the start, reading each list of trials in order. When it reaches a trial that has not
been run, `TrialsNeeded` ends the call.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gate.records.evidence import CaseEvidence, Evidence, MoreTrials, Observation, Side
from gate.verdict.e_values import NOTHING, PassCount

Stage = Literal["screening", "confirming", "cleared", "regressed", "error", "unsettled"]
Supply = Callable[[CaseEvidence, Side, int], list[Observation]]
"""Returns new trials at once, so that a simulation can run the rule in a single pass."""

FALLBACK = 0.1
"""The extra share of the false-red allowance for stored counts, used if the base runs badly."""


class TrialsNeeded(Exception):
    """The rule wants trials that are not in the evidence yet."""

    def __init__(self, requests: list[MoreTrials]) -> None:
        self.requests = requests


class SideCounts:
    """Counts of the trials read so far of one side of one case. `trials` leaves out errors."""

    __slots__ = ("crashes", "errors", "passes", "read", "trials", "unknown", "violations")

    def __init__(self) -> None:
        self.read = self.trials = self.passes = self.violations = self.crashes = 0
        self.errors = 0
        """Attempts that ended in an error, whether or not a retry then succeeded."""
        self.unknown = 0
        """Trials in which a must-not could not be evaluated."""

    def add(self, observations: Sequence[Observation]) -> None:
        self.read += len(observations)
        for seen in observations:
            self.errors += seen.errors
            self.unknown += seen.unknown_must_not
            if seen.outcome == "pass":
                self.trials += 1
                self.passes += 1
            elif seen.outcome != "error":
                self.trials += 1
                self.violations += seen.outcome == "violation"
                self.crashes += seen.crashed


@dataclass(slots=True, eq=False)
class CaseProgress:
    """What the rule has read and concluded about one case so far."""

    evidence: CaseEvidence
    stored: PassCount
    base_runs: bool
    state: Stage = "screening"
    planned: int = 1
    """The number of trials that the change gets whatever their outcomes."""
    change: SideCounts = field(default_factory=SideCounts)
    base: SideCounts = field(default_factory=SideCounts)
    anchor: SideCounts = field(default_factory=SideCounts)
    pairs: tuple[int, int, int] = (0, 0, 0)
    """In the paired retest: the base's passes, the change's passes, and the number of pairs."""
    on_violations: bool = False
    """Whether the test is for a rise in accepted violations, so other outcomes count as good."""
    blame: Literal["drift", "broken-on-base"] | None = None
    looks_worse: bool = False
    """Whether it is well below its entry, though a lucky entry could explain that."""
    errors_only_with_change: bool = False
    note: str = ""
    help: str = ""
    """What to do about it, if it is undecided."""

    def counts(self, side: Side) -> SideCounts:
        return self.change if side == "change" else self.base if side == "base" else self.anchor

    def score(self, counts: SideCounts) -> PassCount:
        good = counts.trials - counts.violations if self.on_violations else counts.passes
        return good, counts.trials

    def is_good(self, seen: Observation) -> bool:
        return seen.outcome != "violation" if self.on_violations else seen.outcome == "pass"


WantedTrials = tuple[CaseProgress, Side, int]


class EvidenceCursor:
    """The rule's position in the evidence, and the progress of every case."""

    def __init__(self, evidence: Evidence, supply: Supply | None = None) -> None:
        self.evidence = evidence
        self.policy = evidence.policy
        self.cases = [
            CaseProgress(
                case,
                (case.stored.passes, case.stored.trials) if case.stored else NOTHING,
                case.base_runs,
            )
            for case in evidence.cases
        ]
        self.batches = 0
        self.cut_short = False
        """Whether the rule wanted trials that will never be run."""
        self.notes: list[str] = []
        self.passes_controls: dict[tuple[Side, str | None], bool | None] = {}
        self._supply = supply

    def take(self, wanted: Sequence[WantedTrials]) -> list[list[Observation]]:
        """Read, count and return the wanted trials. There are fewer only if the run has stopped."""
        taken, missing = [], []
        for case, side, count in wanted:
            listed: list[Observation] = case.evidence.of_side(side)
            counts = case.counts(side)
            end = counts.read + count
            if end > len(listed):
                if self._supply:
                    listed += self._supply(case.evidence, side, end - len(listed))
                else:
                    missing.append(MoreTrials(case.evidence.id, side, end - len(listed)))
            batch = listed[counts.read : end]
            counts.add(batch)
            taken.append(batch)
        if missing and self.evidence.stopped is None:
            raise TrialsNeeded(missing)
        self.cut_short |= bool(missing)
        self.batches += any(taken)
        return taken

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def least_trials(self, case: CaseProgress) -> int:
        return max(case.evidence.least_trials, self.policy.trials)

    def breaks_critical(self, case: CaseProgress) -> bool:
        """Return whether a trial failed where every one must pass."""
        counts = case.change
        return self.is_critical(case) and counts.passes + counts.violations < counts.trials

    def is_critical(self, case: CaseProgress) -> bool:
        return case.evidence.critical or self.policy.critical

    def blocks(self, case: CaseProgress) -> bool:
        """Return whether this case alone makes the verdict red."""
        if case.evidence.accepted:
            return False
        violated = case.change.violations > 0 and not case.evidence.violation_accepted
        return violated or case.state == "regressed" or self.breaks_critical(case)


def measured_pairs(
    earlier: list[Observation], change: list[Observation]
) -> list[tuple[Observation, Observation]]:
    """Return one batch's trials in pairs, leaving out pairs with an error or a missing trial."""
    pairs = zip(earlier, change, strict=False)
    return [(old, new) for old, new in pairs if "error" not in (old.outcome, new.outcome)]


def score_of(batch: list[Observation]) -> PassCount:
    outcomes = [seen.outcome for seen in batch]
    return outcomes.count("pass"), len(outcomes) - outcomes.count("error")
