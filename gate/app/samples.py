"""The trials that `gate calibrate` offers for labelling."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gate.app.options import Progress, RunOptions
from gate.app.stored import read_run
from gate.calibration.trust import rubrics_of
from gate.errors import InputError, Problem, Unmeasured
from gate.records.case import Suite
from gate.records.checks import EndingCheck
from gate.records.trial import Trial

# Twice the labels that a criterion needs, since trials repeat each other and some are skipped.
_WANTED = 40
_MOST_ROUNDS = 10


class Sample(NamedTuple):
    run: str
    """When it began."""
    trials: list[Trial]


def stored(out: Path) -> Sample:
    """The change's trials in `out`, if there is a run. Every case comes before any comes twice."""
    if not (out / "result.json").exists():
        return Sample("", [])
    run = read_run(out)
    trials = [trial for trial in run.trials if trial.side == "change" and not trial.earlier]
    return Sample(run.result.started, sorted(trials, key=lambda trial: trial.number))


def fresh(suite: Suite, progress: Progress) -> Sample:
    """New trials of the open cases that have a rubric. They are not judged, nor published."""
    from gate.app.bench import open_bench
    from gate.runner.trial import Job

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
    rounds = range(min(_MOST_ROUNDS, math.ceil(_WANTED / len(cases))))
    options = RunOptions(config=suite.path, out=suite.root / ".gate" / "calibrate")
    with open_bench(suite, options, progress) as bench:
        trials = [
            trial for _, trial in bench.run([Job(c, number=n) for n in rounds for c in cases])
        ]
        if all(trial.trace.ending == "error" for trial in trials):
            raise Unmeasured(trials[0].trace.detail if trials else str(bench.stopped))
        return Sample(bench.result([], []).started, trials)
