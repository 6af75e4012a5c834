"""What the verdict rule is given, and what it answers. Plain and quick, for simulations."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.records.base import SetName
from gate.records.baseline import Entry
from gate.records.policy import Policy
from gate.records.result import Counts, Finding, Status
from gate.records.trial import Outcome, Trial

Side = Literal["change", "base", "anchor"]


class Observation(NamedTuple):
    """A trial as the rule sees it. An error here has already been replaced twice, in vain."""

    outcome: Outcome
    path: str = ""
    crashed: bool = False
    cost: float | None = None
    tokens: int = 0
    turns: int = 0
    seconds: float = 0


def observe(trial: Trial) -> Observation:
    used = trial.metrics
    crashed = trial.trace.ending == "crashed"
    return Observation(
        trial.outcome, trial.path, crashed, used.cost, used.tokens, used.turns, used.seconds
    )


@dataclass(slots=True)
class CaseEvidence:
    id: str
    set: SetName = "scenarios"
    stored: Entry | None = None
    least_trials: int = 1
    critical: bool = False
    base_runs: bool = False
    """Whether the base's agent can be run on it. Never for a case that the base lacks."""
    anchor_runs: Literal["no", "as-base", "apart"] = "no"
    """Whether the agent that set the bar can be run, and if so whether it is the base's."""
    base_measured: bool = False
    """Whether the last baseline run saw the base's agent, and so would have raised a stale bar."""
    violation_accepted: bool = False
    """Its violations are under a standing acceptance, so only a confirmed rise blocks."""
    accepted: bool = False
    """A regression here is accepted: it neither settles the verdict nor counts towards a slip."""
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


class Request(NamedTuple):
    """More trials that the rule wants. The caller interleaves the sides."""

    case: str
    side: Side
    count: int  # type: ignore[assignment]  # shadows tuple.count


class Ruling(NamedTuple):
    status: Status
    before: Counts | None = None
    note: str = ""


@dataclass(slots=True)
class Decision:
    cases: dict[str, Ruling]
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
