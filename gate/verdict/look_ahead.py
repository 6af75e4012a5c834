"""Finding, in one red run, all that would still block once its findings are accepted.

The rule stops early when it is red. With those cases accepted it wants other trials, which could
show another loss. They are run now, so that the check with the acceptance needs no new trial.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from gate.records.evidence import Decision, Evidence
from gate.records.result import Finding

_PROVED = ("violation", "regression", "failure")
# A change that breaks more cases than this is seldom intended, and each costs a dozen trials.
_MOST_LEFT_OPEN = 50
_TOO_MANY = (
    "Too many cases fail to retest each of them. If that is intended, accept them: the next check "
    "then runs the remaining tests."
)
_CUT_SHORT = "Accepting these findings will take more trials, which were not run: {}."


def look_ahead(
    evidence: Evidence, decision: Decision, decide_as_accepted: Callable[[set[str]], Decision]
) -> Decision:
    """Return a red `decision` with all that the rule goes on to find. Any other is left as it is.

    `decide_as_accepted` marks these cases of `evidence` as accepted, and runs the rule to its end.
    No proved finding is ever dropped, so the verdict stays red.
    """
    assumed: set[str] = set()
    while True:
        accepted = {case.id for case in evidence.cases if case.accepted}
        new = [f for f in decision.findings if f.blocks and f.case and f.case not in accepted]
        proved = _cases_of([f for f in new if f.kind in _PROVED])
        # The rule has advice for an undecided case, unless it only gave up because it was red.
        doubtful = _cases_of([f for f in new if f.kind == "unsettled" and f.help])
        left_open = _cases_of([f for f in new if f.kind == "unsettled"]) - doubtful
        if evidence.stopped or not (proved or (assumed and doubtful)):
            return decision
        if any(finding.kind == "nothing-passed" for finding in decision.findings):
            return decision
        if len(left_open) > _MOST_LEFT_OPEN:
            return replace(decision, notes=[*decision.notes, _TOO_MANY])
        assumed |= proved | doubtful
        later = _blocking(decide_as_accepted(proved | doubtful), assumed)
        if evidence.stopped:
            notes = [*decision.notes, _CUT_SHORT.format(evidence.stopped)]
            return replace(with_findings_of(later, decision), notes=notes)
        decision = with_findings_of(decision, later, undecided=assumed)


def with_findings_of(other: Decision, kept: Decision, undecided: Collection[str] = ()) -> Decision:
    """Return `kept` with the findings on cases that only `other` has proved.

    The cases in `undecided` also keep a finding that says so.
    """
    known = {(finding.case, finding.kind) for finding in kept.findings}
    extra = [
        f
        for f in other.findings
        if f.case
        and (f.case, f.kind) not in known
        and (
            f.kind in _PROVED
            or (
                f.kind == "unsettled"
                and f.case in undecided
                and (f.case, "regression") not in known
            )
        )
    ]
    regressed = _cases_of([f for f in extra if f.kind == "regression"])
    findings = [f for f in kept.findings if f.kind != "unsettled" or f.case not in regressed]
    cases = kept.cases | {
        case: other.cases[case]
        for case in _cases_of(extra)
        if kept.cases[case].status != "violation"
    }
    return replace(kept, findings=[*extra, *findings], cases=cases)


def _blocking(decision: Decision, assumed: set[str]) -> Decision:
    """Return the decision without the acceptances that were only assumed."""
    findings = [
        f.model_copy(update={"blocks": True, "accepted": False})
        if f.kind == "regression" and f.case in assumed
        else f
        for f in decision.findings
    ]
    return replace(decision, findings=findings)


def _cases_of(findings: list[Finding]) -> set[str]:
    return {finding.case for finding in findings if finding.case}
