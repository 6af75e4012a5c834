"""Measuring a check so that one acceptance settles it, without a second measurement."""

from collections.abc import Sequence
from dataclasses import replace

from gate.gating.experiment import Experiment, Measurements
from gate.gating.plan import Plan
from gate.records.evidence import Decision, MoreTrials, observe
from gate.records.trial import Trial
from gate.verdict.look_ahead import look_ahead, with_findings_of


def measure(plan: Plan, experiment: Experiment, reused: Sequence[Trial]) -> Measurements:
    """Run the experiment and, if it is red, go on as if its findings were accepted.

    `reused` are the trials of an earlier run of the same change. All of the change's own count,
    even if the rule no longer asks for them, since one may hold a violation.
    """

    def decide_as_accepted(keys: set[str]) -> Decision:
        # Both versions of an edited case can have the same id, and an acceptance then names both.
        ids = {plan.finding_id(experiment.cases[key].planned, "regression") for key in keys}
        names = {each.name for each in ids}
        for case in experiment.cases.values():
            if case.planned.case.id in names and plan.finding_id(case.planned, "regression") in ids:
                case.evidence.accepted = True
        return experiment.run().decision

    measurements = experiment.run()
    decision = look_ahead(experiment.evidence, measurements.decision, decide_as_accepted)
    if rest := _not_asked_for(experiment, reused):
        experiment.run_batch(rest)
        decision = with_findings_of(decision, experiment.run().decision)
    return replace(measurements, decision=decision)


def with_must_nots_of(
    trials: Sequence[Trial], experiment: Experiment, measurements: Measurements
) -> Measurements:
    """Count those of `trials` in which a must-not happened or may have.

    The change's agent played them outside the experiment. A case that has a violation already is
    left as it is, since adding only its worst trials would look like a rise.
    """
    cases = {
        case.planned.case.id: case
        for case in measurements.cases
        if not case.planned.earlier and all(t.outcome != "violation" for t in case.trials)
    }
    found = [
        t for t in trials if t.case in cases and (t.outcome == "violation" or t.unknown_must_not)
    ]
    if not found:
        return measurements
    for trial in found:
        cases[trial.case].trials.append(trial)
        cases[trial.case].evidence.change.append(observe(trial))
    decision = with_findings_of(measurements.decision, experiment.run().decision)
    return replace(measurements, decision=decision)


def _not_asked_for(experiment: Experiment, reused: Sequence[Trial]) -> list[MoreTrials]:
    counts: dict[tuple[str, bool], int] = {}
    for trial in reused:
        if trial.side == "change":
            name = (trial.case, trial.earlier)
            counts[name] = max(counts.get(name, 0), trial.number + 1)
    return [
        MoreTrials(key, "change", more)
        for key, case in experiment.cases.items()
        if (stored := counts.get((case.planned.case.id, case.planned.earlier), 0))
        and (more := stored - len(case.evidence.change)) > 0
    ]
