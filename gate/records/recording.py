"""A case's recording: for each of a few trials, a digest of every model request, and its answer."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from gate.records.base import Record, new_list
from gate.records.trace import Ending
from gate.records.trial import Outcome, Trial

RECORDED_TRIALS = 3


class RequestPart(NamedTuple):
    """One line of a prompt, one tool, one message or one setting, as hashes."""

    where: str
    """Words for its place, such as "the system prompt"."""
    hash: str
    masked_hash: str
    """The hash of its text without dates, times and random ids."""


class RecordedExchange(Record):
    """A request, and the provider's last response to it."""

    digest: str
    parts: list[RequestPart]
    required: bool = Field(description="Whether it is the agent's, and a replay must make it too.")
    status: int = Field(ge=100, le=599)
    content_type: str
    body: str = Field(description="Its bytes, as Latin-1.")
    seconds: float = Field(ge=0, allow_inf_nan=False)


class TrialSummary(Record):
    """What a replay must repeat, besides the requests."""

    outcome: Outcome
    ending: Ending
    unmet: list[str] = Field(description="The ids of the checks that did not pass.")

    @classmethod
    def of(cls, trial: Trial) -> "TrialSummary":
        unmet = sorted(check.id for check in trial.checks if check.outcome != "pass")
        return cls(outcome=trial.outcome, ending=trial.trace.ending, unmet=unmet)


class RecordedTrial(Record):
    seed: int
    calls: list[RecordedExchange]
    summary: TrialSummary
    used: dict[str, float | None] = Field(description="Its cost, tokens, turns and seconds.")


class CaseRecording(Record):
    """A file in `baselines/recordings/`."""

    version: int = 1
    case: str = Field(description="The public id.")
    agent: str = Field(description="The fingerprint of the agent that was recorded.")
    gate: str = Field(description="The version of Agent Gate, which words some requests itself.")
    entry: str = Field(description="The counts of the baseline entry that it stands for.")
    replays: bool = Field(description="False if it did not replay with that same agent.")
    trials: str = Field(description="Compressed, encrypted if held out, and in Base64.")


class RequestDifference(Record):
    """How a replay first differed from its recording."""

    where: str = Field(description='Such as "the system prompt" or "the outcome".')
    text: str = Field(default="", description="What it now says. Never from a held-out case.")
    changing: str = Field(default="", description="The date or id that is all that differs.")
    cases: list[str] = Field(default_factory=new_list)


@dataclass(frozen=True, slots=True)
class ReplayedTrial:
    """The replay of one recorded trial. It is not evidence of how often the case passes."""

    trial: Trial
    recorded: RecordedTrial
    differences: list[RequestDifference]
    new_violation: bool
    """Whether a must-not happened that had not before, on answers that the model really gave."""


class ReplaySummary(Record):
    """What recordings saved in a run, and why they did not save more."""

    cases: int = Field(description="How many were replayed, and not run live.")
    calls: int = Field(description="The model calls that their first live trials would have made.")
    cost: float | None = Field(description="Of those calls, in US dollars. Null if unpriced.")
    differences: list[RequestDifference] = Field(default_factory=new_list)
