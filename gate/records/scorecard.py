"""A run's figures, overall and by type, tag and set, and a comparison of several agents."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record, new_list


class Shift(Record):
    """A figure in the baseline and in this run, over the unedited cases that have it in both."""

    before: float
    after: float
    cases: int


class Figures(Record):
    """The figures of a group of cases, in which every case has the same weight.

    Null means that a figure does not apply, or is unknown. Errors are left out. Shares run from 0
    to 1.
    """

    cases: int = Field(description="How many cases were measured.")
    trials: int = Field(description="How many trials the figures are computed from.")
    directional: bool = Field(description="Whether there are too few cases to rely on the figures.")
    success: float | None = None
    interval: tuple[float, float] | None = Field(
        default=None, description="The 95% interval of `success`."
    )
    pass_k: list[float] = Field(
        default_factory=new_list, description="The chance that k trials all pass, from k = 1."
    )
    right_process: float | None = None
    lucky: float | None = Field(
        default=None, description="The share of trials with the right outcome and a bad process."
    )
    right_tool: float | None = None
    right_args: float | None = None
    escalation_precision: float | None = None
    escalation_recall: float | None = None
    violations: int = Field(
        default=0, description="A total that includes retests, as is `blocked_attempts`."
    )
    blocked_attempts: int = 0
    tool_errors: int = Field(default=0, description="A total, as are the next three.")
    recoveries: int = 0
    unsupported_claims: int = 0
    clarifications: int = 0
    turns: float | None = Field(default=None, description="A mean per trial, as are the next five.")
    calls: float | None = None
    retries: float | None = None
    tokens: float | None = None
    cost: float | None = Field(
        default=None, description="US dollars; null if any trial is unpriced."
    )
    seconds: float | None = None
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    prefill_rate: float | None = Field(default=None, description="Tokens per second.")
    decode_rate: float | None = Field(default=None, description="Tokens per second.")
    correction_minutes: float | None = Field(
        default=None, description="The mean per labelled case."
    )
    shifts: dict[str, Shift] = Field(
        default_factory=dict, description="Changes against the baseline, by the name of the figure."
    )


class Scorecard(Record):
    overall: Figures
    by_set: dict[str, Figures]
    by_type: dict[str, Figures]
    by_tag: dict[str, Figures]
    never_failed: list[str] = Field(
        default_factory=new_list, description="Cases with no failure on record, which may be stale."
    )


Ranking = Literal["best", "within-noise", "worse", "disqualified", "unmeasured"]


class Candidate(Record):
    name: str
    scorecard: Scorecard
    standing: Ranking = Field(description="Candidates that tie for the highest rate are all best.")
    reason: str = Field(default="", description="What explains its ranking.")


class Disagreement(Record):
    """A case on which the candidates did not do equally well."""

    case: str
    counts: list[tuple[int, int]] = Field(description="Passes and trials, for each candidate.")
    violations: list[int] = Field(
        default_factory=new_list, description="Trials with a violation, for each candidate."
    )


class Comparison(Record):
    """The results of several agents on the same cases and seeds."""

    candidates: list[Candidate] = Field(min_length=1)
    disagreements: list[Disagreement] = Field(
        description="Those that differ most in violations, and then in passes, come first."
    )
