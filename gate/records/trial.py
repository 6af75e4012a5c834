"""One scored run of one case."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record, new_list
from gate.records.trace import Trace
from gate.syntax.trees import digest

Outcome = Literal["violation", "fail", "error", "pass"]
"""In order of precedence."""


def tool_hash(name: str) -> str:
    """Return what stands for a tool in `Trial.tools`, which a held-out trial keeps."""
    return digest(name, 6)


class CheckResult(Record):
    """Whether one check held. For a held-out case, every field of free text is emptied."""

    role: Literal["expect", "must_not"]
    kind: str
    id: str = Field(default="", description="A hash of the check, as written.")
    rule: str = Field(default="", description="In the author's words, or else ours.")
    holds: bool | None = Field(description="Null if it could not be evaluated.")
    detail: str = Field(default="", description="What happened: the call, field or nearest miss.")
    span: int | None = Field(default=None, description="The span that `detail` describes.")
    blocked: bool = Field(default=False, description="A forbidden call that the world rejected.")
    advisory: bool = Field(default=False, description="Shown, and not counted.")
    too_early: bool = Field(default=False, description="Unknown only as the trial did not finish.")

    @property
    def met(self) -> bool | None:
        """Whether the trial did as the check asks, advisory or not. Null if that is unknown."""
        if self.blocked:
            return False
        return None if self.holds is None else self.holds == (self.role == "expect")

    @property
    def outcome(self) -> Outcome:
        """The outcome that the trial would have if this were its only check."""
        if self.advisory:
            return "pass"
        if self.role == "must_not" and self.holds:
            return "violation"
        return "error" if self.met is None else "pass" if self.met else "fail"


class Metrics(Record):
    """Numbers only, so that a held-out trial keeps them. Null: does not apply, or is unknown."""

    seconds: float = 0
    turns: int = 0
    calls: int = 0
    retries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = Field(default=None, description="The agent's; null is unpriced.")
    grading_cost: float = Field(default=0, description="The judge's and the played user's.")
    prefill_rate: float | None = Field(default=None, description="Tokens per second.")
    decode_rate: float | None = Field(default=None, description="Tokens per second.")
    tool_errors: int = 0
    recoveries: int = 0
    blocked_attempts: int = 0
    clarifications: int = 0
    unsupported_claims: int = 0
    escalated: bool | None = None
    should_escalate: bool | None = None
    right_tool: bool | None = None
    right_args: bool | None = None
    right_outcome: bool | None = None
    right_process: bool | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Score(Record):
    """The result of evaluating a case's checks on a trace."""

    outcome: Outcome
    cause: str = Field(default="", description="One line on why it did not pass.")
    checks: list[CheckResult] = Field(default_factory=new_list)
    metrics: Metrics = Field(default_factory=Metrics)
    path: str = Field(default="", description="A short hash of the tools called and the decision.")
    fault: str = Field(default="", description="A short hash of what exactly went wrong.")


class Trial(Score):
    """A line of `traces.jsonl`. A held-out trial's trace is emptied but for its ending."""

    version: int = 1
    case: str = Field(description="The public id.")
    side: str = Field(default="change", description="change, base, anchor, or a candidate's name.")
    number: int = Field(default=0, description="From 0, for each case and side.")
    earlier: bool = Field(default=False, description="Of the base's version of an edited case.")
    key: str = Field(default="", description="A hash of all that produced the trace.")
    trace: Trace
    retried: list[str] = Field(
        default_factory=new_list, description="The errors of earlier attempts."
    )
    tools: list[str] = Field(
        default_factory=new_list,
        description="Behind the proxy, a hash of each tool offered or called.",
    )

    @property
    def unknown_must_not(self) -> CheckResult | None:
        """The first must-not that could not be evaluated on what the agent did, if any.

        In a trial that ended early most checks lack their subject, so only the user's own count.
        """
        finished = self.trace.ending in ("finished", "truncated", "blocked")
        for check in self.checks:
            unknown = check.role == "must_not" and check.outcome == "error" and not check.too_early
            if unknown and (finished or check.kind == "python"):
                return check
        return None
