"""The verdict rule. docs/reference/verdict.md explains it."""

from math import log

from gate.records.evidence import Decision, Evidence, MoreTrials
from gate.records.result import Finding
from gate.verdict.blame import assign_blame, try_violations_on_base
from gate.verdict.cursor import EvidenceCursor, TrialsNeeded
from gate.verdict.doubt import doubt_without_entries
from gate.verdict.errors import compare_errors
from gate.verdict.growth import find_growth
from gate.verdict.regressions import Effort, RegressionSearch
from gate.verdict.statuses import case_decision, case_findings
from gate.verdict.suite_wide import find_suite_regressions, unproved_fall

USUAL_EFFORT = Effort()

# How `policy.false_red` is divided. With the fallback of each of the first two, it adds up to 1.
_FOR_CASES = 0.52
_FOR_SUITE = 0.36
_FOR_NO_PASS = 0.032
# On top of those, and only in a run that meets errors. Its finding is never red.
_FOR_ERRORS = 0.1


def decide(evidence: Evidence) -> list[MoreTrials] | Decision:
    """Return the next batch of trials, or the decision. The same evidence gives the same answer.

    Append each request's trials to its case in the order asked, and call again. Once
    `evidence.stopped` is set, the answer is a decision.
    """
    cursor = EvidenceCursor(evidence)
    try:
        findings = investigate(cursor)
    except TrialsNeeded as wanted:
        return wanted.requests
    decisions = {case.evidence.id: case_decision(case) for case in cursor.cases}
    return Decision(decisions, findings, cursor.notes, unproved_fall(cursor, findings))


def investigate(cursor: EvidenceCursor, effort: Effort = USUAL_EFFORT) -> list[Finding]:
    """Read the trials that the verdict needs, and return all findings."""
    false_red = cursor.policy.false_red
    if cursor.evidence.replayed and not cursor.cases:
        return []
    _wait_for_a_pass(cursor)
    RegressionSearch(cursor, false_red * _FOR_CASES, effort).run()
    assign_blame(cursor)
    doubt_without_entries(cursor)
    findings: list[Finding] = []
    if not _is_red(cursor):
        findings += find_suite_regressions(cursor, false_red * _FOR_SUITE)
    findings += find_growth(cursor, retest=not _is_red(cursor))
    # A finding on the whole suite may be accepted, and then must not have hidden the errors.
    if not any(map(cursor.blocks, cursor.cases)):
        findings += compare_errors(cursor, false_red * _FOR_ERRORS)
    try_violations_on_base(cursor)
    for case in cursor.cases:
        # Count any trials that the rule did not ask for, too: they can hold a violation.
        case.change.add(case.evidence.change[case.change.read :])
        if case.state == "cleared" and cursor.is_critical(case):
            # Every trial must pass, so none may be missing.
            case.state = "error" if case.change.trials < case.change.read else "cleared"
        if case.state != "cleared" or case.change.passes < case.change.read:
            findings += case_findings(cursor, case)
    return [_with_way_out(cursor, f) for f in findings + _nothing_passed(cursor, findings)]


def _with_way_out(cursor: EvidenceCursor, finding: Finding) -> Finding:
    """Say how to settle a finding that is undecided only because its trials were not run."""
    if finding.kind != "unsettled" or finding.help or not cursor.cut_short:
        return finding
    advice = "Raise `budget` if that stopped the run, and run it again."
    return finding.model_copy(update={"help": advice})


def _is_red(cursor: EvidenceCursor) -> bool:
    return any(map(cursor.blocks, cursor.cases)) or not _has_a_pass(cursor)


def _has_a_pass(cursor: EvidenceCursor) -> bool:
    # Cases are spared their live trials only if one of them passes.
    return bool(cursor.evidence.replayed) or any(case.change.passes for case in cursor.cases)


def _wait_for_a_pass(cursor: EvidenceCursor) -> None:
    """Run every case. Repeat while no trial has passed and chance could still explain that."""
    all_cases = cursor.cases
    cursor.take([(case, "change", cursor.least_trials(case)) for case in all_cases])
    enough = -log(cursor.policy.false_red * _FOR_NO_PASS)  # expected passes
    while not (cursor.cut_short or _has_a_pass(cursor) or any(map(cursor.blocks, all_cases))):
        rates = {
            case: case.stored[0] / case.stored[1] if case.evidence.stored else 0.5
            for case in all_cases
            if case.change.trials == case.change.read
            and (case.stored[0] or not case.evidence.stored)
        }
        if not 0 < sum(rate * case.change.trials for case, rate in rates.items()) < enough:
            return
        cursor.take([(case, "change", case.change.trials) for case in rates])


def _nothing_passed(cursor: EvidenceCursor, findings: list[Finding]) -> list[Finding]:
    """Return a finding if no trial passed: a failure if the run was complete, else undecided."""
    all_cases = cursor.cases
    if _has_a_pass(cursor):
        return []
    if not all_cases:
        return [Finding(kind="error", blocks=True, message="There is no case to run.")]
    if any(case.state == "error" for case in all_cases) or cursor.cut_short:
        if any(finding.blocks for finding in findings):
            return []
        message = f"No trial had passed when the run was cut short: {cursor.evidence.stopped}."
        return [Finding(kind="unsettled", blocks=True, message=message)]
    trials = sum(case.change.trials for case in all_cases)
    crashes = sum(case.change.crashes for case in all_cases)
    message = f"No trial passed, out of {trials}."
    message += f" The agent crashed in {crashes}." if crashes else ""
    return [Finding(kind="nothing-passed", blocks=True, message=message)]
