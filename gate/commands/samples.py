"""The trials that `gate calibrate` offers for labelling."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gate.checks.calibration.trust import rubrics_of
from gate.commands.options import RunOptions
from gate.commands.running import start_run
from gate.errors import InputError, Problem, Unmeasured
from gate.records.case import Suite
from gate.records.checks import EndingCheck
from gate.records.requests import TrialRequest
from gate.records.trial import Trial
from gate.runner.runner import Progress
from gate.store.runs import read_run

# Twice the labels that a criterion needs, since trials repeat each other and some are skipped.
_TRIALS_WANTED = 40
_MAX_ROUNDS = 10


class Sample(NamedTuple):
    run: str
    """When the run began."""
    trials: list[Trial]


def stored(out: Path) -> Sample:
    """Return the change's trials from the run in `out`, if any, ordered by trial number."""
    if not (out / "result.json").exists():
        return Sample("", [])
    run = read_run(out)
    trials = [trial for trial in run.trials if trial.side == "change" and not trial.earlier]
    return Sample(run.result.started, sorted(trials, key=lambda trial: trial.number))


def fresh(suite: Suite, progress: Progress) -> Sample:
    """Run new trials of the open cases that have a rubric, without judging or publishing them."""
    config = suite.config.model_copy(update={"must_not": []})
    only_ends = {"expect": [EndingCheck(ending="finished")], "must_not": []}
    cases = [
        replace(case, case=case.case.model_copy(update=only_ends), config=config)
        for case in suite.cases
        if case.set == "scenarios" and rubrics_of(case)
    ]
    if not cases:
        advice = "add one to a case in scenarios/, as in `- rubric: The reply is polite.`"
        raise InputError(Problem("no-rubric", "no open case has a rubric", advice))
    rounds = range(min(_MAX_ROUNDS, math.ceil(_TRIALS_WANTED / len(cases))))
    options = RunOptions(config=suite.path, out=suite.root / ".gate" / "calibrate")
    with start_run(suite, options, progress) as run:
        requests = [TrialRequest(c, run.head.agent, number=n) for n in rounds for c in cases]
        trials = [trial for _, trial in run.runner.run(requests)]
        if all(trial.trace.ending == "error" for trial in trials):
            raise Unmeasured(trials[0].trace.detail if trials else str(run.runner.stopped))
        return Sample(run.started, trials)
