"""The settings that decide what blocks. With a base commit they come from there."""

from pydantic import Field

from gate.records.base import Record
from gate.syntax.limits import TRIALS


class Growth(Record):
    """How far a mean per trial may grow against the baseline: 0.25 allows a quarter more."""

    cost: float | None = Field(default=None, ge=0)
    tokens: float | None = Field(default=None, ge=0)
    turns: float | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, ge=0)


class Policy(Record):
    false_red: float = Field(default=0.01, gt=0, le=0.2, description="Per pull request.")
    trials: int = Field(default=1, ge=1, le=TRIALS, description="The fewest trials of every case.")
    critical: bool = Field(default=False, description="Every trial of every case must pass.")
    growth: Growth = Growth()
    solo: bool = Field(default=False, description="Acceptances count without an approval.")
    report_only: bool = Field(default=False, description="Report the verdict, and exit 0.")


class Budget(Record):
    """Caps on one run. Reaching one with a case undecided is inconclusive."""

    trials: int | None = Field(default=None, ge=1)
    cost: float | None = Field(default=None, gt=0, description="US dollars.")
    seconds: float | None = Field(default=None, gt=0)
    culprit_trials: int = Field(
        default=40, ge=0, le=1000, description="For finding the lines to blame; 0 for none."
    )


class BaselineSettings(Record):
    trials: int = Field(default=5, ge=1, le=TRIALS)
    record: bool = Field(
        default=False, description="Keep the model's answers, for checks to replay."
    )
