"""The trials that the rule has looked at so far, and its way of asking for more.

The rule is written as if trials came when called for. To decide, it is replayed from the start on
the evidence, reading each list in order, until it calls for a trial that is not there yet.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gate.records.evidence import CaseEvidence, Evidence, Observation, Request, Side
from gate.verdict.odds import NOTHING, Score

State = Literal["screening", "confirming", "cleared", "regressed", "error", "unsettled"]
Supply = Callable[[CaseEvidence, Side, int], list[Observation]]
"""Makes trials on the spot, so that a simulation needs no replay."""

FALLBACK = 0.1
"""What a test against stored counts may add to its allowance, when a base has let it down."""


class Wanted(Exception):
    """The replay has reached the end of the evidence."""

    def __init__(self, requests: list[Request]) -> None:
        self.requests = requests


class Tally:
    """What has been read of one side's trials of one case. `trials` leaves out errors."""

    __slots__ = ("crashes", "passes", "read", "trials", "violations")

    def __init__(self) -> None:
        self.read = self.trials = self.passes = self.violations = self.crashes = 0

    def add(self, observations: Sequence[Observation]) -> None:
        self.read += len(observations)
        for seen in observations:
            if seen.outcome == "pass":
                self.trials += 1
                self.passes += 1
            elif seen.outcome != "error":
                self.trials += 1
                self.violations += seen.outcome == "violation"
                self.crashes += seen.crashed


@dataclass(slots=True, eq=False)
class Inquiry:
    """Where the rule stands on one case."""

    case: CaseEvidence
    stored: Score
    base_runs: bool
    state: State = "screening"
    planned: int = 1
    """How many trials of the change it gets, however they go."""
    change: Tally = field(default_factory=Tally)
    base: Tally = field(default_factory=Tally)
    anchor: Tally = field(default_factory=Tally)
    pairs: tuple[int, int, int] = (0, 0, 0)
    """Since it became a suspect: the base's passes, the change's passes, and the pairs run."""
    on_violations: bool = False
    """The question is whether accepted violations rose, so any other outcome counts as good."""
    blame: Literal["drift", "broken-on-base"] | None = None
    note: str = ""

    def tally(self, side: Side) -> Tally:
        return self.change if side == "change" else self.base if side == "base" else self.anchor

    def score(self, tally: Tally) -> Score:
        good = tally.trials - tally.violations if self.on_violations else tally.passes
        return good, tally.trials

    def is_good(self, seen: Observation) -> bool:
        return seen.outcome != "violation" if self.on_violations else seen.outcome == "pass"


Ask = tuple[Inquiry, Side, int]


class EvidenceCursor:
    def __init__(self, evidence: Evidence, supply: Supply | None = None) -> None:
        self.evidence = evidence
        self.policy = evidence.policy
        self.inquiries = [
            Inquiry(
                case,
                (case.stored.passes, case.stored.trials) if case.stored else NOTHING,
                case.base_runs,
            )
            for case in evidence.cases
        ]
        self.waves = 0
        self.cut = False
        """Trials were called for that will never be run."""
        self.notes: list[str] = []
        self.soundness: dict[tuple[Side, str | None], bool | None] = {}
        self._supply = supply

    def take(self, asks: Sequence[Ask]) -> list[list[Observation]]:
        """One wave: the next trials for each ask, tallied. Fewer only once `cut` is set."""
        taken, missing = [], []
        for inquiry, side, count in asks:
            listed: list[Observation] = inquiry.case.of_side(side)
            tally = inquiry.tally(side)
            end = tally.read + count
            if end > len(listed):
                if self._supply:
                    listed += self._supply(inquiry.case, side, end - len(listed))
                else:
                    missing.append(Request(inquiry.case.id, side, end - len(listed)))
            batch = listed[tally.read : end]
            tally.add(batch)
            taken.append(batch)
        if missing and self.evidence.stopped is None:
            raise Wanted(missing)
        self.cut |= bool(missing)
        self.waves += any(taken)
        return taken

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def least_trials(self, inquiry: Inquiry) -> int:
        return max(inquiry.case.least_trials, self.policy.trials)

    def breaks_critical(self, inquiry: Inquiry) -> bool:
        """Whether a trial failed where every one must pass."""
        tally = inquiry.change
        critical = inquiry.case.critical or self.policy.critical
        return critical and tally.passes + tally.violations < tally.trials

    def blocks(self, inquiry: Inquiry) -> bool:
        """Whether this case alone makes the verdict red."""
        if inquiry.case.accepted:
            return False
        violated = inquiry.change.violations > 0 and not inquiry.case.violation_accepted
        return violated or inquiry.state == "regressed" or self.breaks_critical(inquiry)


def measured_pairs(
    earlier: list[Observation], change: list[Observation]
) -> list[tuple[Observation, Observation]]:
    """The trials of one wave side by side, without the pairs that an error or a budget spoiled."""
    pairs = zip(earlier, change, strict=False)
    return [(old, new) for old, new in pairs if "error" not in (old.outcome, new.outcome)]


def score_of(batch: list[Observation]) -> Score:
    outcomes = [seen.outcome for seen in batch]
    return outcomes.count("pass"), len(outcomes) - outcomes.count("error")
