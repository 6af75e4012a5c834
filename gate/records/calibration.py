"""The files in `calibrations/`: people's labels, and how well the judge agrees with them."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record
from gate.syntax.trees import digest

MIN_LABELS = 20
MIN_OF_EACH = 5
MIN_AGREEMENT = 0.9
MIN_KAPPA = 0.7


class Criterion(Record):
    """One statement of a rubric, and how much of a trial it is judged on."""

    text: str
    over: Literal["reply", "trajectory"]

    @property
    def key(self) -> str:
        return digest([" ".join(self.text.split()), self.over])


class TranscriptStep(Record):
    """One step of a transcript."""

    by: str
    text: str


class Question(Record):
    """A question for a labeller: whether a criterion holds for a transcript.

    With no criterion, it asks only for the minutes of correction.
    """

    case: str
    run: str = Field(description="When the trial's run began, in ISO 8601.")
    trial: str = Field(description="A hash of the run and of all that the agent did.")
    criterion: Criterion | None
    transcript: list[TranscriptStep]

    @property
    def id(self) -> str:
        """Return an id that identical transcripts share, so that none is counted twice."""
        steps = [[event.by, event.text] for event in self.transcript]
        # The letter keeps a spreadsheet from reading the id as a number.
        return "q" + digest([self.criterion.key, steps] if self.criterion else self.trial)


class Handout(Record):
    """The exported questions, kept so that a sheet can still be imported after later runs."""

    version: int = 1
    questions: dict[str, Question] = Field(default_factory=dict)


class Label(Record):
    """A person's answer. The transcript is kept, so that any judge can be tried on it."""

    case: str
    criterion: Criterion
    transcript: list[TranscriptStep]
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
        """Store the answers, replacing any earlier ones."""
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
    """The confusion matrix of the labels against the judge's verdicts.

    Each field is named for who said that the criterion holds.
    """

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
        """Return Cohen's kappa, or None if every label and verdict is the same answer."""
        yes, no = self.both + self.only_label, self.neither + self.only_judge
        by_chance = yes * (self.both + self.only_judge) + no * (self.neither + self.only_label)
        room = self.total**2 - by_chance
        return ((self.both + self.neither) * self.total - by_chance) / room if room else None

    @property
    def shortfall(self) -> str | None:
        """Return why the judge cannot yet be trusted with this criterion, or None if it can."""
        yes = self.both + self.only_label
        if self.total < MIN_LABELS:
            return f"has {self.total} of the {MIN_LABELS} labels that it needs"
        for answer, count in (("yes", yes), ("no", self.total - yes)):
            if count < MIN_OF_EACH:
                return f'has {count} of the {MIN_OF_EACH} "{answer}" labels that it needs'
        if (self.agreement or 0) < MIN_AGREEMENT:
            return f"agreement is below {MIN_AGREEMENT:.0%}"
        if (self.kappa or 0) < MIN_KAPPA:
            return f"kappa is below {MIN_KAPPA}"
        return None


class CriterionCalibration(Record):
    """The judge's verdicts on one criterion's labels, and how well they agree."""

    criterion: Criterion
    tally: Tally
    opinions: dict[str, Opinion] = Field(default_factory=dict, description="By the label's id.")


class Calibration(Record):
    version: int = 1
    model: str = ""
    judge: str = Field(default="", description="A hash of the judge's model and params.")
    criteria: dict[str, CriterionCalibration] = Field(default_factory=dict)
