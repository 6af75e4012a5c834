"""The result of a check, from its plan, its measurements and its review."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gate.gating.accept_commands import add_accept_commands
from gate.gating.acceptances import AcceptanceSet
from gate.gating.experiment import Measurements
from gate.gating.findings import case_results, findings_of, unopened_cases
from gate.gating.leaks import only_scenarios_improved, overfitting
from gate.gating.plan import MatchedFinding, Plan
from gate.gating.weakening import SOLO
from gate.records.result import CaseResult, Finding, Result

_MOST_NAMED = 12


@dataclass(frozen=True, slots=True)
class Review:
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
        measured = findings_of(plan, measurements, acceptances)
        cases = case_results(measurements, measured)
        others = [*_unopened(plan), *overfitting(plan), *only_scenarios_improved(cases)]
        findings = [*measured, *findings, *map(acceptances.apply_matching, others)]
        notes += [*measurements.decision.notes, *_notes(plan, measurements, measured)]
    findings += acceptances.unreviewed(findings)
    needs_approval = plan.base_commit is not None and not plan.policy.solo
    return Result.of(
        add_accept_commands(plan.head, findings, needs_approval=needs_approval),
        cases,
        base=plan.base_commit,
        skipped=plan.skipped,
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
            "or merge and let the action write it."
        )
    if plan.base is None:
        return
    if idle := plan.head.unmatched_watches():
        yield (
            "Every change is run, because git tracks no file under these entries of `watch`: "
            f"{', '.join(idle)}."
        )
    if unknown := _failing_with_no_comparison(measurements):
        yield (
            "Nothing shows whether these cases passed before, so their failures do not block: "
            f"{', '.join(unknown[:_MOST_NAMED])}{' and more' * (len(unknown) > _MOST_NAMED)}. "
            "They have no baseline entry, and the base's agent was not run."
        )
    unmeasured = any(finding.kind == "error" and finding.blocks for finding in findings)
    if unmeasured and plan.base.suite.config.judge != plan.head.suite.config.judge:
        yield (
            "This change replaces the judge, and the base's cases still ask the old one. "
            "If that is retired, waive their errors with --unmeasured."
        )


def _failing_with_no_comparison(measurements: Measurements) -> list[str]:
    names = (
        case.planned.case.id
        for case in measurements.cases
        if case.planned.change != "new"
        and not (case.planned.entry or case.planned.base_runs)
        and any(trial.outcome == "fail" for trial in case.trials)
    )
    return list(dict.fromkeys(names))
