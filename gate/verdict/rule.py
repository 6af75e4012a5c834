"""The verdict rule. docs/verdict.md explains it."""

from math import log

from gate.records.evidence import Decision, Evidence, Request
from gate.records.result import Finding
from gate.verdict.blame import assign_blame, try_violations_on_base
from gate.verdict.cursor import EvidenceCursor, Wanted
from gate.verdict.growth import find_growth
from gate.verdict.rulings import case_findings, ruling
from gate.verdict.slip import find_slips
from gate.verdict.suspects import Effort, Search

USUAL_EFFORT = Effort()

# How `policy.false_red` is divided. With the fallback of each of the first two, it adds up to 1.
_FOR_CASES = 0.52
_FOR_SLIPS = 0.36
_FOR_NO_PASS = 0.032


def decide(evidence: Evidence) -> list[Request] | Decision:
    """The next wave of trials, or the decision. Pure: the same evidence gives the same answer.

    Append each request's trials to its case in the order asked, and call again. Once
    `evidence.stopped` is set, the answer is a decision.
    """
    cursor = EvidenceCursor(evidence)
    try:
        findings = investigate(cursor)
    except Wanted as wanted:
        return wanted.requests
    rulings = {one.case.id: ruling(one) for one in cursor.inquiries}
    return Decision(rulings, findings, cursor.notes)


def investigate(cursor: EvidenceCursor, effort: Effort = USUAL_EFFORT) -> list[Finding]:
    """Take from the cursor the trials that the verdict needs, and give all findings."""
    false_red = cursor.policy.false_red
    _wait_for_a_pass(cursor)
    Search(cursor, false_red * _FOR_CASES, effort).run()
    assign_blame(cursor)
    findings: list[Finding] = []
    if not _is_red(cursor):
        findings += find_slips(cursor, false_red * _FOR_SLIPS)
    findings += find_growth(cursor, retest=not _is_red(cursor))
    try_violations_on_base(cursor)
    for one in cursor.inquiries:
        # No trial goes unseen, even one that the rule did not call for.
        one.change.add(one.case.change[one.change.read :])
        if one.state != "cleared" or one.change.passes < one.change.trials:
            findings += case_findings(cursor, one)
    return findings + _nothing_passed(cursor, findings)


def _is_red(cursor: EvidenceCursor) -> bool:
    everyone = cursor.inquiries
    return any(map(cursor.blocks, everyone)) or not any(one.change.passes for one in everyone)


def _wait_for_a_pass(cursor: EvidenceCursor) -> None:
    """Run every case, and again while it could be chance that no trial has passed."""
    everyone = cursor.inquiries
    cursor.take([(one, "change", cursor.least_trials(one)) for one in everyone])
    enough = -log(cursor.policy.false_red * _FOR_NO_PASS)  # expected passes
    while not cursor.cut and not any(one.change.passes or cursor.blocks(one) for one in everyone):
        rates = {
            one: one.stored[0] / one.stored[1] if one.case.stored else 0.5
            for one in everyone
            if one.change.trials == one.change.read and (one.stored[0] or not one.case.stored)
        }
        if not 0 < sum(rate * one.change.trials for one, rate in rates.items()) < enough:
            return
        cursor.take([(one, "change", one.change.trials) for one in rates])


def _nothing_passed(cursor: EvidenceCursor, findings: list[Finding]) -> list[Finding]:
    """A run in which no trial passes is never green. Unless it was measured, it is not red."""
    everyone = cursor.inquiries
    if any(one.change.passes for one in everyone):
        return []
    if not everyone:
        return [Finding(kind="error", blocks=True, message="There is no case to run.")]
    if any(one.state == "error" for one in everyone) or cursor.cut:
        if any(finding.blocks for finding in findings):
            return []
        message = f"No trial had passed when the run was cut short: {cursor.evidence.stopped}."
        return [Finding(kind="unsettled", blocks=True, message=message)]
    trials = sum(one.change.trials for one in everyone)
    crashes = sum(one.change.crashes for one in everyone)
    message = f"No trial passed, out of {trials}."
    message += f" The agent crashed in {crashes}." if crashes else ""
    return [Finding(kind="nothing-passed", blocks=True, message=message)]
