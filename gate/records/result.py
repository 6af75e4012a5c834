"""`result.json`: the outcome of a run. It holds no secret and no held-out text."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from gate.errors import Location
from gate.records.base import Record, SetName, new_list
from gate.records.culprits import Culprit, CulpritSearch
from gate.records.recording import ReplaySummary
from gate.records.scorecard import Comparison, Scorecard
from gate.records.trial import Trial

Count = Annotated[int, Field(ge=0, le=10**9)]

Verdict = Literal["pass", "fail", "inconclusive"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 3}

Status = Literal[
    "violation",
    "regressed",
    "error",
    "unsettled",
    "drifted",
    "failing",
    "fixed",
    "flaky",
    "passing",
]

FindingKind = Literal[
    "violation",  # a must-not happened
    "regression",  # a case is worse than on the base, confirmed
    "failure",  # a trial failed where every one must pass: a critical case, or `gate run`
    "slip",  # the suite or the held-out set is worse, though no one case proves it
    "nothing-passed",
    "growth",  # of cost, tokens, turns or time
    "leak",  # held-out text is in the agent's files
    "removed-case",
    "removed-must-not",
    "loosened-policy",
    "lowered-baseline",
    "renamed-tool",
    "error",
    "unsettled",
    "drift",  # the baseline entry's own agent is now just as bad
    "broken-on-base",
    "overfit",
]
"""Worst first."""

UNMEASURED: tuple[FindingKind, ...] = ("error", "unsettled")


class Counts(Record):
    passes: Count
    trials: Count
    source: Literal["baseline", "base", "anchor"] = Field(
        default="baseline", description="Stored counts, or fresh trials of that commit's agent."
    )


class PassRates(Record):
    """The mean pass rate of the same cases in the baseline and with the change."""

    before: float
    after: float
    cases: Count


class Finding(Record):
    """Something that a reviewer should know. One that is accepted no longer blocks."""

    kind: FindingKind
    case: str | None = None
    blocks: bool
    accepted: bool = False
    id: str = Field(default="", description="What an acceptance is bound to.")
    subject: str = Field(default="", description="With no case: the set, measure or setting.")
    message: str = Field(default="", description="One plain sentence, with its figures.")
    rule: str = Field(default="", description="The rule broken, in the author's words.")
    role: Literal["expect", "must_not"] | None = Field(default=None, description="Of `check`.")
    check: str = Field(default="", description="The check that `rule` quotes, without its role.")
    detail: str = Field(default="", description="The offending call or field.")
    help: str = Field(default="", description="What to do about it.")
    acceptance: str = Field(default="", description="Its reason and expiry, or what it awaits.")
    earlier: bool = Field(default=False, description="On the base's version of an edited case.")
    only_with_change: bool = Field(default=False, description="An error that the base lacks.")
    seen: str = Field(default="", description="Hashes of the agent and of what it did wrong.")
    size: float | None = Field(
        default=None, description="Of the whole suite: its fall in pass rate, or relative growth."
    )
    culprits: list[Culprit] = Field(
        default_factory=new_list, description="The lines to blame. Empty when nothing was proved."
    )
    search: CulpritSearch | None = Field(default=None, description="How they were looked for.")

    @property
    def awaits_approval(self) -> bool:
        """Whether an acceptance covers it that does not count yet."""
        return self.blocks and bool(self.acceptance)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    kinds = {finding.kind for finding in findings if finding.blocks}
    return "fail" if kinds - set(UNMEASURED) else "inconclusive" if kinds else "pass"


class CaseResult(Record):
    id: str
    set: SetName
    status: Status
    passes: Count
    trials: Count
    errors: Count = 0
    violations: Count = 0
    type: str | None = None
    tags: list[str] = Field(default_factory=new_list)
    before: Counts | None = None
    change: Literal["new", "edited", "renamed"] | None = None
    accepted: bool = False
    replayed: bool = Field(default=False, description="Unaffected: its counts are the recording's.")
    violated_in_replay: bool = Field(default=False, description="And in no live trial.")
    has_draws: bool = Field(default=False, description="Whether its trials depend on the seed.")
    note: str = ""
    location: Location | None = Field(default=None, description="Never for a held-out case.")


class SuiteChange(Record):
    """One difference between the base's suite and the change's."""

    change: Literal["new", "edited", "renamed", "removed"]
    what: Literal["case", "must-not", "phrase", "tool", "world", "setting", "baseline", "file"]
    name: str
    detail: str = ""


class AgentChange(Record):
    what: Literal["prompt", "model", "settings", "tools", "code", "dependencies"]
    detail: str


class BaselineInfo(Record):
    commit: str | None = None
    date: str


class Result(Record):
    version: int = 1
    verdict: Verdict
    findings: list[Finding]
    cases: list[CaseResult]
    command: Literal["run", "check", "baseline", "compare"] = "check"
    config: str = Field(default="gate.yaml", description="From the root of the repository.")
    started: str = Field(default="", description="ISO 8601.")
    seconds: float = 0
    commit: str | None = None
    agent: str | None = Field(default=None, description="The fingerprint of the agent.")
    base: str | None = None
    baseline: BaselineInfo | None = Field(default=None, description="Null on a first run.")
    skipped: str | None = Field(default=None, description="Why nothing had to be run.")
    seed: int | None = Field(
        default=None, description="Of the values drawn for `vary` and `chance`."
    )
    unproved_fall: PassRates | None = Field(default=None, description="A large fall; no proof.")
    replay: ReplaySummary | None = None
    report_only: bool = False
    run_url: str | None = None
    notes: list[str] = Field(
        default_factory=new_list, description="Plain sentences for the reviewer."
    )
    suite_changes: list[SuiteChange] = Field(default_factory=new_list)
    agent_changes: list[AgentChange] = Field(default_factory=new_list)
    scorecard: Scorecard | None = None
    comparison: Comparison | None = None

    @classmethod
    def of(cls, findings: list[Finding], cases: list[CaseResult], **fields: Any) -> Self:
        """Return a result whose verdict follows from its findings."""
        return cls(verdict=verdict_of(findings), findings=findings, cases=cases, **fields)

    @property
    def exit_code(self) -> int:
        return 0 if self.report_only else EXIT_CODES[self.verdict]


class Run(NamedTuple):
    """A result with its trials. Every report is made from this."""

    result: Result
    trials: list[Trial]

    @classmethod
    def in_order(cls, result: Result, trials: Iterable[Trial]) -> "Run":
        """Return a run with its trials sorted by case and number."""
        order = {case.id: place for place, case in enumerate(result.cases)}
        return cls(
            result, sorted(trials, key=lambda trial: (order.get(trial.case, 0), trial.number))
        )
