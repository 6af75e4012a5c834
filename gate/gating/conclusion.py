"""The result of a check, from its plan, its measurements and its review."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gate.gating.accept_commands import add_accept_commands
from gate.gating.acceptances import AcceptanceSet
from gate.gating.case_results import commonest_error, errors_in, unopened_cases
from gate.gating.experiment import Measurements
from gate.gating.findings import case_results, findings_of
from gate.gating.leaks import only_scenarios_improved, overfitting
from gate.gating.offers import unoffered_in
from gate.gating.plan import MatchedFinding, Plan
from gate.gating.shared_crash import with_shared_crash_as_error
from gate.gating.weakening import SOLO
from gate.records.result import CaseResult, Finding, Result
from gate.syntax.wording import counted, listed, shortened


class Review(NamedTuple):
    """Who stands behind a change."""

    approved: bool
    """Whether the acceptances that it adds count."""
    by_admin: bool
    """Whether an admin made it, and so may turn on `policy.solo`."""


def conclude(plan: Plan, measurements: Measurements | None, review: Review) -> Result:
    """Gather all findings and apply acceptances. The verdict follows from those that still block.

    `measurements` is None if no trial was run.
    """
    acceptances = replace(plan.acceptances, approved=review.approved)
    findings = [_reviewed(matched, acceptances, review) for matched in plan.findings]
    cases: list[CaseResult] = []
    notes = list(plan.notes)
    if measurements:
        measurements = with_shared_crash_as_error(plan, measurements)
        measured = findings_of(plan, measurements, acceptances)
        cases = case_results(plan, measurements, measured)
        others = [*_unopened(plan), *overfitting(plan), *only_scenarios_improved(cases)]
        findings = [*measured, *findings, *map(acceptances.apply_matching, others)]
        findings += unoffered_in(plan, measurements)
        notes += [*measurements.decision.notes, *_notes(plan, measurements, measured)]
    findings += acceptances.unreviewed(findings)
    needs_approval = plan.approver != "not-needed"
    return Result.of(
        add_accept_commands(plan.head, findings, needs_approval=needs_approval),
        cases,
        base=plan.base_commit,
        skipped=plan.skipped,
        seed=plan.seed or None,
        unproved_fall=measurements.decision.unproved_fall if measurements else None,
        report_only=plan.policy.report_only,
        notes=[*notes, *acceptances.notes()],
        suite_changes=list(plan.suite_changes),
        agent_changes=list(plan.agent_changes),
    )


def _reviewed(matched: MatchedFinding, acceptances: AcceptanceSet, review: Review) -> Finding:
    finding, acceptance = matched
    if finding.subject == SOLO and review.by_admin:
        turned_on = {"blocks": False, "accepted": True, "acceptance": "Turned on by an admin."}
        return finding.model_copy(update=turned_on)
    return acceptances.apply(finding, acceptance)


def _unopened(plan: Plan) -> list[Finding]:
    # Sealed cases that only the base has are being removed, and it takes the key to see that.
    return unopened_cases(plan.head.suite) or (unopened_cases(plan.base.suite) if plan.base else [])


def _notes(plan: Plan, measurements: Measurements, findings: list[Finding]) -> Iterator[str]:
    if plan.baseline is None:
        yield (
            "There is no baseline yet. Run `gate baseline` and commit baselines/, "
            "or merge and let the action write it. If it has proposed one, merge that."
        )
    yield from _errors_note(measurements, findings)
    if plan.base is None:
        return
    if idle := plan.head.watched.unmatched_entries():
        yield (
            "Every change is run, because git tracks no file under these entries of `watch`: "
            f"{', '.join(idle)}."
        )
    unmeasured = any(finding.kind == "error" and finding.blocks for finding in findings)
    if unmeasured and plan.base.suite.config.judge != plan.head.suite.config.judge:
        yield (
            "This change replaces the judge, and the base's cases still ask the old one. "
            "If that is retired, waive their errors with --unmeasured."
        )


def _errors_note(measurements: Measurements, findings: list[Finding]) -> Iterator[str]:
    """Yield a note on the change's errors that no finding reports, if there are any."""
    reported = {found.case for found in findings if found.kind == "error"}
    cases = [case for case in measurements.cases if case.planned.case.id not in reported]
    trials = [trial for case in cases for trial in case.trials if errors_in(trial)]
    if trials and None not in reported:
        errors = counted(sum(len(errors_in(trial)) for trial in trials), "attempt")
        names = listed(dict.fromkeys(trial.case for trial in trials))
        cause = shortened(commonest_error(trials)).replace("`", "'")
        yield f"Not counted: {errors} that ended in an error, on {names}. Most often: `{cause}`."
