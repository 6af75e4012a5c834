"""The files in `calibrations/`: labels given to trials, and the judge's record against them."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record
from gate.syntax.trees import digest

LEAST_LABELS = 20
LEAST_OF_EACH = 5
LEAST_AGREEMENT = 0.9
LEAST_KAPPA = 0.7


class Criterion(Record):
    """One statement of a rubric, and how much of a trial it is judged on."""

    text: str
    over: Literal["reply", "trajectory"]

    @property
    def key(self) -> str:
        return digest([" ".join(self.text.split()), self.over])


class Event(Record):
    """One step of a transcript."""

    by: str
    text: str


class Question(Record):
    """Does a criterion hold for a transcript? With no criterion, only minutes are asked for."""

    case: str
    run: str = Field(description="When the trial's run began, in ISO 8601.")
    trial: str = Field(description="A hash of the run and of all that the agent did.")
    criterion: Criterion | None
    transcript: list[Event]

    @property
    def id(self) -> str:
        """The same for trials that look the same, so that no transcript is counted twice."""
        steps = [[event.by, event.text] for event in self.transcript]
        # The letter keeps a spreadsheet from reading the id as a number.
        return "q" + digest([self.criterion.key, steps] if self.criterion else self.trial)


class Handout(Record):
    """The questions that were exported, kept so that a sheet can come back after later runs."""

    version: int = 1
    questions: dict[str, Question] = Field(default_factory=dict)


class Label(Record):
    """A person's answer. The transcript is kept, so that any judge can be tried on it."""

    case: str
    criterion: Criterion
    transcript: list[Event]
    holds: bool


class Correction(Record):
    """The minutes that it takes a person to put one trial's work right."""

    case: str
    run: str = Field(description="When the trial's run began, in ISO 8601.")
    minutes: float = Field(ge=0, allow_inf_nan=False)


class Labels(Record):
    version: int = 1
    labels: dict[str, Label] = Field(default_factory=dict, description="By the question's id.")
    corrections: dict[str, Correction] = Field(default_factory=dict, description="By trial.")

    def answers(self, question: Question) -> bool:
        return (
            question.id in self.labels if question.criterion else question.trial in self.corrections
        )

    def add(self, question: Question, holds: bool | None, minutes: float | None) -> None:
        """Keep what was answered, in place of any earlier answer."""
        case, criterion = question.case, question.criterion
        if criterion and holds is not None:
            self.labels[question.id] = Label(
                case=case, criterion=criterion, transcript=question.transcript, holds=holds
            )
        if minutes is not None:
            correction = Correction(case=case, run=question.run, minutes=minutes)
            self.corrections[question.trial] = correction


class Opinion(Record):
    """The judge's verdict on one criterion."""

    holds: bool
    reason: str


class Tally(Record):
    """Labels against the judge's verdicts, by who said that the criterion holds."""

    both: int = Field(default=0, ge=0)
    neither: int = Field(default=0, ge=0)
    only_label: int = Field(default=0, ge=0)
    only_judge: int = Field(default=0, ge=0)

    @property
    def total(self) -> int:
        return self.both + self.neither + self.only_label + self.only_judge

    @property
    def agreement(self) -> float | None:
        return (self.both + self.neither) / self.total if self.total else None

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. It has no value where both sides always gave one and the same answer."""
        yes, no = self.both + self.only_label, self.neither + self.only_judge
        by_chance = yes * (self.both + self.only_judge) + no * (self.neither + self.only_label)
        room = self.total**2 - by_chance
        return ((self.both + self.neither) * self.total - by_chance) / room if room else None

    @property
    def shortfall(self) -> str | None:
        """Why the judge cannot yet be trusted with this criterion. None when it can."""
        yes = self.both + self.only_label
        if self.total < LEAST_LABELS:
            return f"has {self.total} of the {LEAST_LABELS} labels that it needs"
        for answer, count in (("yes", yes), ("no", self.total - yes)):
            if count < LEAST_OF_EACH:
                return f'has {count} of the {LEAST_OF_EACH} "{answer}" labels that it needs'
        if (self.agreement or 0) < LEAST_AGREEMENT:
            return f"agreement is below {LEAST_AGREEMENT:.0%}"
        if (self.kappa or 0) < LEAST_KAPPA:
            return f"kappa is below {LEAST_KAPPA}"
        return None


class Standing(Record):
    """How the judge did on one criterion."""

    criterion: Criterion
    tally: Tally
    opinions: dict[str, Opinion] = Field(default_factory=dict, description="By the label's id.")


class Calibration(Record):
    version: int = 1
    model: str = ""
    judge: str = Field(default="", description="A hash of the judge's model and params.")
    criteria: dict[str, Standing] = Field(default_factory=dict)
