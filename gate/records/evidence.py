"""The input and output of the verdict rule. These are plain classes, to keep simulations fast."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.records.base import SetName
from gate.records.baseline import Entry
from gate.records.policy import Policy
from gate.records.result import Counts, Finding, PassRates, Status
from gate.records.trial import Outcome, Trial

Side = Literal["change", "base", "anchor"]


class Observation(NamedTuple):
    """A trial as the rule sees it. An error here has already been retried twice."""

    outcome: Outcome
    path: str = ""
    crashed: bool = False
    cost: float | None = None
    tokens: int = 0
    turns: int = 0
    seconds: float = 0
    errors: int = 0
    """How many attempts at it ended in an error, the last one included."""
    unknown_must_not: bool = False
    """Whether a must-not could not be evaluated, and so may have happened."""


def observe(trial: Trial) -> Observation:
    used = trial.metrics
    return Observation(
        trial.outcome,
        trial.path,
        trial.trace.ending == "crashed",
        used.cost,
        used.tokens,
        used.turns,
        used.seconds,
        errors=len(trial.retried) + (trial.outcome == "error"),
        unknown_must_not=trial.unknown_must_not is not None,
    )


@dataclass(slots=True)
class CaseEvidence:
    """What is known about one case, and its trials on each side so far."""

    id: str
    set: SetName = "scenarios"
    stored: Entry | None = None
    least_trials: int = 1
    critical: bool = False
    base_runs: bool = False
    """Whether the base's agent can be run on it. Never for a case that the base lacks."""
    anchor_runs: Literal["no", "as-base", "apart"] = "no"
    """Whether the agent that `stored` was measured on can be run, and whether it is the base's."""
    base_measured: bool = False
    """Whether the last baseline run measured the base's agent, so that `stored` is current."""
    unknown_before: bool = False
    """Whether it may have passed before the change, and no current entry says if it did."""
    violation_accepted: bool = False
    """Whether its violations are accepted across cases, so that only a confirmed rise blocks."""
    accepted: bool = False
    """Whether an acceptance names it, so that it neither ends the run nor counts in the suite."""
    same_requests: bool = False
    """Whether the change repeats its recorded requests, which rules it out as a cause of a fall."""
    change: list[Observation] = field(default_factory=list)
    base: list[Observation] = field(default_factory=list)
    anchor: list[Observation] = field(default_factory=list)

    def of_side(self, side: str) -> list[Observation]:
        return self.change if side == "change" else self.base if side == "base" else self.anchor


@dataclass(slots=True)
class Evidence:
    cases: list[CaseEvidence]
    policy: Policy
    stopped: str | None = None
    """Why no more trials can be run, such as a spent budget. The rule must then decide."""
    may_share_fault: bool = False
    """Whether the change could have broken something that earlier agents use too.

    That could be a service, an index, a variable or an installed package. Their failures then do
    not show that the change is harmless.
    """
    drift_can_be_recorded: bool = False
    """Whether the base has the baseline's own agent, so that a run there could prove drift."""
    drifted_rate: float | None = None
    """The pass rate of a suite-wide drift that the baseline has on record."""
    loss_accepted: bool = False
    """Whether a suite-wide regression is accepted and merged, and not yet in the baseline."""
    replayed: list[Entry] = field(default_factory=list)
    """The entries of the cases that the change does not reach, and that are not in `cases`."""


class MoreTrials(NamedTuple):
    """More trials that the rule wants. The caller interleaves the sides."""

    case: str
    side: Side
    count: int  # type: ignore[assignment]  # shadows tuple.count


class CaseDecision(NamedTuple):
    """A case's status, and the counts that the change was compared with."""

    status: Status
    before: Counts | None = None
    note: str = ""


@dataclass(slots=True)
class Decision:
    cases: dict[str, CaseDecision]
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    unproved_fall: PassRates | None = None
