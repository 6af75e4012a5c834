"""A plan: all that is decided about a check or a baseline run before any trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gate.gating.acceptances import AcceptanceSet
from gate.gating.finding_ids import FindingId, content_hash, entry_hash
from gate.gating.opened import agent_hash
from gate.records.acceptance import Acceptance
from gate.records.baseline import Baseline, Entry
from gate.records.case import BoundCase
from gate.records.policy import Policy
from gate.records.recording import ReplayedTrial, ReplaySummary
from gate.records.requests import AgentVersion
from gate.records.result import AgentChange, Finding, SuiteChange
from gate.records.trial import Trial
from gate.repo.checkout import Checkout

Approver = Literal["not-needed", "reviewer", "reviewer-or-admin"]
"""Who has to approve the acceptances that a change adds."""


@dataclass(frozen=True, slots=True)
class PlannedCase:
    """A case to run, and what to compare its trials with.

    A case that the change edits is planned twice: as the change has it, and as the base had it.
    """

    case: BoundCase
    """What the change's agent is given."""
    entry_id: str
    """Its id in the baseline, which differs from `case.id` if the case has been renamed."""
    entry: Entry | None
    least_trials: int
    critical: bool
    change: Literal["new", "edited", "renamed"] | None = None
    earlier: bool = False
    """Whether this is the base's version of an edited case."""
    base_case: BoundCase | None = None
    """What the base's and the anchor's agents are given, if not `case`."""
    renamed_tools: Mapping[str, str] = field(default_factory=dict)
    unknown_before: bool = False
    """Whether it may have passed before the change, and no current entry says if it did."""
    base_runs: bool = False
    base_measured: bool = False
    """Whether the last baseline run measured the base's agent."""
    anchor_runs: Literal["no", "as-base", "apart"] = "no"
    """Whether the entry's own agent cannot run, is the base's agent, or is a third one."""
    accepted: bool = False
    """Whether an acceptance names it."""
    known_faults: bool = False
    """Whether a baseline run records its violations and failures instead of blocking on them."""
    same_requests: bool = False
    """Whether the change repeats its recording, though the case is run live too."""
    violation: ReplayedTrial | None = None
    """A replay in which the change broke a must-not."""
    recorded_trials: int = 0
    """How many of its first trials a baseline run records."""

    @property
    def key(self) -> str:
        """A name that is unique in the plan."""
        return f"{self.case.id}\0earlier" if self.earlier else self.case.id


class ReplayedCase(NamedTuple):
    """A case that the change does not reach, with the replays that show it."""

    planned: PlannedCase
    trials: list[Trial]


class MatchedFinding(NamedTuple):
    """A finding with the acceptance that covers it, if any. That may still need approval."""

    finding: Finding
    acceptance: Acceptance | None


class BaselineClaim(NamedTuple):
    """A low pass count that the change adds to the baseline, which the check has to confirm."""

    case: BoundCase
    what: str
    """The words for it in a finding."""
    failures: int
    """How many failed trials confirm it."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The cases to run, the agents to run them on, and the rules that will judge the trials."""

    head: Checkout
    """The working tree, whose agent is under test."""
    cases: tuple[PlannedCase, ...]
    policy: Policy
    baseline: Baseline | None
    acceptances: AcceptanceSet
    approver: Approver = "not-needed"
    skipped: str | None = None
    """Why no trial has to be run, if so."""
    base_commit: str | None = None
    base: Checkout | None = None
    """The base's gate, if the rules come from there."""
    base_agent: AgentVersion | None = None
    """The agent that the change is compared with, if it can be run."""
    same_agent: bool = False
    """Whether the agent is provably the baseline's, so that no change can have caused a fall."""
    seed: int = 0
    """Chooses the values that cases draw. It is new for each change, and shared by all sides."""
    unchanged: tuple[PlannedCase, ...] = ()
    """In a baseline run, the cases whose entries are kept without a trial."""
    replayed: tuple[ReplayedCase, ...] = ()
    """The cases that need no live trial. They are not in `cases`."""
    replay: ReplaySummary | None = None
    findings: tuple[MatchedFinding, ...] = ()
    """Those that take no trial to find, such as a weakened rule."""
    claims: tuple[BaselineClaim, ...] = ()
    notes: tuple[str, ...] = ()
    suite_changes: tuple[SuiteChange, ...] = ()
    agent_changes: tuple[AgentChange, ...] = ()

    @property
    def recipients(self) -> list[str]:
        """The public keys that may read held-out traces. A change cannot add its own."""
        of_base = self.base.suite.config.holdout.recipients if self.base else []
        return of_base or self.head.suite.config.holdout.recipients

    @cached_property
    def agent_hash(self) -> str:
        """A hash of the agent under test, to which acceptances are tied."""
        return agent_hash(self.head, self.baseline)

    @property
    def may_share_fault(self) -> bool:
        """Whether the change could have broken something that earlier agents use too."""
        agents = [self.head.agent, *([self.base_agent] if self.base_agent else [])]
        isolated = all(agent.config.agent.traits.defined_by_config for agent in agents)
        replayed = bool(self.cases) and all(planned.same_requests for planned in self.cases)
        return not (isolated or self.same_agent or replayed)

    def finding_id(self, planned: PlannedCase, kind: str) -> FindingId:
        """Return the id, without faults, of a finding of this kind on a case."""
        case = planned.base_case if planned.earlier and planned.base_case else planned.case
        return FindingId(
            planned.case.id,
            # An undecided case is accepted as the regression that it may be.
            "regression" if kind == "unsettled" else kind,
            content_hash(self.head.fingerprints.own(case)),
            entry_hash(self.baseline, planned.entry_id),
        )
