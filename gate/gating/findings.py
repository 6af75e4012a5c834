"""Turning the rule's decision into findings, with their causes and ids, and rows of cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from gate.gating.acceptances import AcceptanceSet
from gate.gating.case_results import case_result, commonest_error, trials_showing, with_cause
from gate.gating.experiment import MeasuredCase, Measurements
from gate.gating.finding_ids import FindingId, SeenFault, entry_hash, faults_of
from gate.gating.plan import Plan, ReplayedCase
from gate.records.evidence import CaseDecision
from gate.records.policy import Growth
from gate.records.result import CaseResult, Counts, Finding, Status
from gate.records.trial import Trial

_WORST_FIRST: tuple[Status, ...] = get_args(Status)
_UNTIL_FIXED = (
    "A violation that was already there blocks every change until it is fixed, or accepted with "
    "`--across-cases --until YYYY-MM-DD`."
)


def findings_of(
    plan: Plan, measurements: Measurements, acceptances: AcceptanceSet
) -> list[Finding]:
    """Return the rule's findings with their causes and ids, and with acceptances applied."""
    cases, decision = {each.planned.key: each for each in measurements.cases}, measurements.decision
    return [
        _on_case(plan, cases[found.case], found, decision.cases[found.case], acceptances)
        if found.case
        else acceptances.apply_matching(_on_suite(plan, measurements, found))
        for found in decision.findings
    ]


def case_results(
    plan: Plan, measurements: Measurements, findings: Sequence[Finding]
) -> list[CaseResult]:
    """Return a row for each case. An edited case shows its base version only if that blocks."""
    blocked = {(finding.case, finding.earlier) for finding in findings if finding.blocks}
    accepted = {finding.case for finding in findings if finding.accepted}
    replayed = sorted(plan.replayed, key=lambda case: not case.planned.earlier)
    rows = {case.planned.case.id: _replayed_row(case) for case in replayed}
    for case in sorted(measurements.cases, key=lambda case: case.planned.earlier):
        planned = case.planned
        name, decided = planned.case.id, measurements.decision.cases[planned.key]
        if planned.earlier and (
            (name, True) not in blocked
            or _WORST_FIRST.index(rows[name].status) <= _WORST_FIRST.index(decided.status)
        ):
            continue
        extra = {"before": decided.before, "note": decided.note, "change": planned.change}
        row = case_result(planned.case, decided.status, case.trials)
        rows[name] = row.model_copy(update={**extra, "accepted": name in accepted})
    places = {case.id: place for place, case in enumerate(plan.head.suite.cases)}
    return sorted(rows.values(), key=lambda row: places.get(row.id, len(places)))


def _replayed_row(case: ReplayedCase) -> CaseResult:
    planned, passed = case.planned, {trial.outcome == "pass" for trial in case.trials}
    assert planned.entry
    status: Status = "flaky" if len(passed) > 1 else "passing" if all(passed) else "failing"
    status = "drifted" if planned.entry.drifted else status
    before = Counts(passes=planned.entry.passes, trials=planned.entry.trials)
    extra = {"before": before, "change": planned.change, "replayed": True}
    return case_result(planned.case, status, case.trials).model_copy(update=extra)


def _on_case(
    plan: Plan,
    case: MeasuredCase,
    found: Finding,
    decided: CaseDecision,
    acceptances: AcceptanceSet,
) -> Finding:
    planned, trials = case.planned, case.trials
    showing = trials_showing(found.kind, trials)
    seen = Counter(fault for trial in showing for fault in faults_of(trial))
    finding_id = replace(plan.finding_id(planned, found.kind), faults=frozenset(seen))
    known = {"case": planned.case.id, "earlier": planned.earlier, "id": str(finding_id)}
    if seen and found.kind != "error":
        known["seen"] = str(SeenFault.of(plan.agent_hash, found.kind, showing))
    finding = with_cause(found.model_copy(update=known), trials)
    if not (found.blocks or found.accepted):
        return finding
    # Every violated must-not has to be accepted. A noisy agent's rare failures need not be.
    most = max(seen.values(), default=0)
    needed = {
        fault for fault, times in seen.items() if found.kind == "violation" or 2 * times > most
    }
    against_baseline = bool(decided.before and decided.before.source == "baseline")
    acceptance = acceptances.covering(finding, needed, against_baseline=against_baseline)
    if found.kind == "violation":
        acceptance = acceptance or acceptances.covering_across_cases(planned.case, needed)
        if _violated_before(case):
            finding = finding.model_copy(update={"help": _UNTIL_FIXED})
    elif found.kind == "error":
        finding = finding.model_copy(update={"help": _error_help(finding, trials)})
    # The rule only knew that some acceptance names the case, and not whether it covers the faults.
    blocking = finding.model_copy(update={"blocks": True, "accepted": False})
    return acceptances.apply(blocking, acceptance)


def _error_help(finding: Finding, trials: Sequence[Trial]) -> str:
    if any(trial.unknown_must_not for trial in trials):
        return "Find out why the must-not could not be evaluated, since it may have happened."
    if finding.only_with_change:
        return "Look at what this change does to the model, or to whatever else the error names."
    return "First check the provider, or whatever else the error names, and run the check again."


def _violated_before(case: MeasuredCase) -> bool:
    entry, base = case.planned.entry, case.evidence.base
    return bool(entry and entry.violations) or any(seen.outcome == "violation" for seen in base)


def _on_suite(plan: Plan, measurements: Measurements, found: Finding) -> Finding:
    kind = found.kind
    if kind == "unsettled":  # It is accepted as what it may be.
        kind = "growth" if found.subject in Growth.model_fields else "slip"
    finding_id = FindingId(found.subject or "suite", kind, "", entry_hash(plan.baseline, None))
    is_sized = found.blocks and kind in ("slip", "growth")
    seen = str(SeenFault.of_size(plan.agent_hash, found.size)) if is_sized else ""
    finding = found.model_copy(update={"id": str(finding_id), "seen": seen})
    if found.kind == "nothing-passed":
        return with_cause(finding, [trial for case in measurements.cases for trial in case.trials])
    if found.only_with_change:
        detail = commonest_error(trial for case in measurements.cases for trial in case.trials)
        return finding.model_copy(update={"detail": detail, "help": _error_help(found, [])})
    return finding
