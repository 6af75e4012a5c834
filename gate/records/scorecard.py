"""A run's figures: overall, by type, by tag and by set. And the same for several candidates."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record


class Shift(Record):
    """One figure then and now, over the unedited cases that have it on both sides."""

    before: float
    after: float
    cases: int


class Figures(Record):
    """A group of cases, each of equal weight. Null: does not apply, or is unknown.

    Errors are left out. Shares run from 0 to 1.
    """

    cases: int = Field(description="Those that were measured.")
    trials: int = Field(description="Those that the figures rest on.")
    directional: bool = Field(description="Too few cases for the figures to be more than a hint.")
    success: float | None = None
    interval: tuple[float, float] | None = Field(default=None, description="95%, of `success`.")
    pass_k: list[float] = Field(
        default_factory=list, description="The chance that k trials all pass, from k = 1."
    )
    right_process: float | None = None
    lucky: float | None = Field(default=None, description="Right outcome by a bad process.")
    right_tool: float | None = None
    right_args: float | None = None
    escalation_precision: float | None = None
    escalation_recall: float | None = None
    violations: int = Field(default=0, description="Like the next, a total that includes retests.")
    blocked_attempts: int = 0
    tool_errors: int = Field(default=0, description="Like the next three, a total.")
    recoveries: int = 0
    unsupported_claims: int = 0
    clarifications: int = 0
    turns: float | None = Field(default=None, description="Like the next five, a mean per trial.")
    calls: float | None = None
    retries: float | None = None
    tokens: float | None = None
    cost: float | None = Field(default=None, description="US dollars; null if any is unpriced.")
    seconds: float | None = None
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    prefill_rate: float | None = Field(default=None, description="Tokens per second.")
    decode_rate: float | None = Field(default=None, description="Tokens per second.")
    correction_minutes: float | None = Field(default=None, description="Per labelled case.")
    shifts: dict[str, Shift] = Field(
        default_factory=dict, description="Against the baseline, by the name of the figure."
    )


class Scorecard(Record):
    overall: Figures
    by_set: dict[str, Figures]
    by_type: dict[str, Figures]
    by_tag: dict[str, Figures]
    never_failed: list[str] = Field(
        default_factory=list, description="Cases with no failure on record, which may be stale."
    )


Standing = Literal["best", "within-noise", "worse", "disqualified", "unmeasured"]


class Candidate(Record):
    name: str
    scorecard: Scorecard
    standing: Standing
    reason: str = Field(default="", description="One plain sentence on its standing.")


class Disagreement(Record):
    """A case on which the candidates did not do equally well."""

    case: str
    counts: list[tuple[int, int]] = Field(description="Passes and trials, for each candidate.")


class Comparison(Record):
    """Several agents on the same cases and seeds."""

    candidates: list[Candidate] = Field(min_length=1)
    disagreements: list[Disagreement] = Field(description="Widest first.")
