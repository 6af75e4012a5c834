"""`gate calibrate`: label stored trials, and measure the judge against the labels."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from gate.checks.calibration.trust import criteria_of, judge_key, rubrics_of
from gate.checks.judge import ask, read_opinion, transcript
from gate.errors import InputError, Location, Problem, Unmeasured
from gate.process.files import write_atomically
from gate.providers.models import ModelClients
from gate.records.calibration import (
    Calibration,
    Criterion,
    CriterionCalibration,
    Label,
    Opinion,
    Question,
    Tally,
)
from gate.records.case import BoundCase, Suite
from gate.records.checks import RubricCheck
from gate.records.model import ModelConfig
from gate.records.trace import Trace
from gate.records.trial import Trial
from gate.store import calibration as store
from gate.syntax.trees import digest
from gate.world.variation import instantiate

_CELLS = {
    (True, True): "both",
    (False, False): "neither",
    (True, False): "only_label",
    (False, True): "only_judge",
}


@dataclass(slots=True)
class JudgeMeasurement:
    """How the judge did on each criterion of the open cases."""

    labels: dict[str, Label]
    results: list[CriterionCalibration] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """Why some verdicts are missing, by criterion key. Such a criterion keeps its stored tally."""
    cost: float = 0


def open_questions(suite: Suite, run: str, trials: list[Trial]) -> list[Question]:
    """Return the unanswered questions about these trials, those with a criterion first."""
    cases = {case.id: case for case in _open_cases(suite)}
    known = store.read_labels(suite.root)
    questions: dict[str, Question] = {}
    for trial in trials:
        if trial.case in cases and trial.trace.ending != "error":
            for one in _questions(cases[trial.case], run, trial.trace):
                if not known.answers(one):
                    questions.setdefault(one.id, one)
    return sorted(questions.values(), key=lambda one: one.criterion is None)


def export_sheet(suite: Suite, questions: list[Question], file: Path) -> None:
    from gate.checks.calibration.sheet import write_sheet

    handout = store.read_handout(suite.root)
    handout.questions.update({one.id: one for one in questions})
    store.write(suite.root, handout)
    write_atomically(file, write_sheet(questions))


def import_sheet(suite: Suite, file: Path) -> int:
    """Store the answers in a sheet, all or none. Returns how many rows were filled in."""
    from gate.checks.calibration.sheet import read_sheet

    try:
        data = file.read_bytes()
    except OSError as error:
        message = f"cannot read it: {error.strerror}"
        raise InputError(Problem("unreadable", message, "", Location(str(file)))) from error
    answers = read_sheet(data, str(file), store.read_handout(suite.root).questions)
    labels = store.read_labels(suite.root)
    # A case may have been held out since the sheet was written.
    still_open = {case.id for case in _open_cases(suite)}
    answers = [answer for answer in answers if answer.question.case in still_open]
    for answer in answers:
        labels.add(*answer)
    if answers:
        store.write(suite.root, labels)
    return len(answers)


def measure(suite: Suite) -> JudgeMeasurement:
    """Ask the judge about every labelled transcript, and store how well it agrees.

    Verdicts are stored, so that none is paid for twice and an unwelcome one cannot be retried.
    """
    judge, labels = suite.config.judge, store.read_labels(suite.root).labels
    measured = JudgeMeasurement(labels)
    rubrics = [rubric for case in _open_cases(suite) for rubric in rubrics_of(case)]
    criteria = {one.key: one for rubric in rubrics for one in criteria_of(rubric)}
    if judge is None or not criteria:
        return measured
    stored = store.read_calibration(suite.root)
    kept = dict(stored.criteria) if stored.judge == judge_key(judge) else {}
    opinions = {id: opinion for one in kept.values() for id, opinion in one.opinions.items()}
    relevant = {id: label for id, label in labels.items() if label.criterion.key in criteria}
    opinions |= _ask_judge(
        suite, judge, {id: relevant[id] for id in relevant.keys() - opinions}, measured
    )
    for key, criterion in criteria.items():
        result = _compare_with_labels(criterion, relevant, opinions)
        measured.results.append(result)
        if key in measured.errors:
            earlier = kept[key].tally if key in kept else Tally()
            result = result.model_copy(update={"tally": earlier})
        if result.opinions or key in kept:
            kept[key] = result
    if kept:
        calibration = Calibration(model=judge.model, judge=judge_key(judge), criteria=kept)
        store.write(suite.root, calibration)
    return measured


def _ask_judge(
    suite: Suite, judge: ModelConfig, labels: dict[str, Label], measured: JudgeMeasurement
) -> dict[str, Opinion]:
    opinions: dict[str, Opinion] = {}
    costs: list[float] = []

    def ask_one(id: str, label: Label) -> None:
        try:
            answer = ask(models, judge, label.criterion, label.transcript)
            costs.append(answer.usage.cost or 0)
            opinions[id] = read_opinion(answer.text)
        except Unmeasured as error:
            measured.errors.setdefault(label.criterion.key, str(error))

    # The clients are closed first, which frees the threads if the user interrupts.
    pool = ThreadPoolExecutor(suite.config.concurrency)
    with pool, closing(ModelClients(suite.config)) as models:
        list(pool.map(ask_one, labels, labels.values()))
    measured.cost = sum(costs)
    return opinions


def _compare_with_labels(
    criterion: Criterion, labels: dict[str, Label], opinions: dict[str, Opinion]
) -> CriterionCalibration:
    key = criterion.key
    own = {id: opinions[id] for id in labels if id in opinions and labels[id].criterion.key == key}
    cells = Counter(_CELLS[labels[id].holds, opinion.holds] for id, opinion in own.items())
    return CriterionCalibration(criterion=criterion, tally=Tally(**cells), opinions=own)


def _questions(case: BoundCase, run: str, trace: Trace) -> Iterator[Question]:
    case = instantiate(case, trace.seed)
    whole = transcript(case, trace, "trajectory")
    trial = digest([case.id, run, [event.text for event in whole]])
    about = Question(case=case.id, run=run, trial=trial, criterion=None, transcript=whole)
    rubrics = rubrics_of(case)
    if not rubrics:
        yield about
    last = max((span.turn for span in trace.spans), default=1)
    for rubric in rubrics:
        if rubric.over == "trajectory" and trace.unseen_tools:
            continue
        for turn in _turns(rubric, last):
            shown = transcript(case, trace, rubric.over, turn)
            for criterion in criteria_of(rubric):
                yield about.model_copy(update={"criterion": criterion, "transcript": shown})


def _turns(rubric: RubricCheck, last: int) -> list[int | None]:
    if rubric.turn is None:
        return [None]
    wanted = last if rubric.turn == "last" else rubric.turn
    return [turn for turn in range(1, last + 1) if wanted in {turn, "any"}]


def _open_cases(suite: Suite) -> list[BoundCase]:
    """Return the cases that are not held out.

    Nothing of a held-out case is shown, exported or stored, not even its criteria.
    """
    return [case for case in suite.cases if case.set == "scenarios"]
