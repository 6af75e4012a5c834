"""Each case's status, and its findings in words."""

from collections.abc import Iterator

from gate.records.evidence import CaseDecision
from gate.records.result import Counts, Finding, FindingKind, Status
from gate.verdict.cursor import CaseProgress, EvidenceCursor, SideCounts

_SOURCES = {"baseline": "in the baseline", "base": "on the base", "anchor": "at its anchor"}


def case_decision(case: CaseProgress) -> CaseDecision:
    return CaseDecision(status(case), _before(case), case.note)


def status(case: CaseProgress) -> Status:
    if case.change.violations:
        return "violation"
    if case.state == "regressed":
        return case.state
    if case.state == "error" or case.change.unknown:
        return "error"
    if case.state == "unsettled":
        return case.state
    if case.blame == "drift":
        return "drifted"
    if not case.change.passes:
        return "failing"
    if case.change.passes < case.change.trials:
        return "flaky"
    return "fixed" if case.evidence.stored and not case.evidence.stored.passes else "passing"


def _before(case: CaseProgress) -> Counts | None:
    """Return the counts that the change was compared with."""
    stored = case.evidence.stored
    fresh = case.base_runs and case.base.trials > 0
    # A case that the base fails too is compared with its entry, unless the base broke it.
    shared = case.blame == "drift" or (case.state == "unsettled" and bool(case.help))
    if fresh and (stored is None or (case.pairs[2] and not shared)):
        return Counts(passes=case.base.passes, trials=case.base.trials, source="base")
    return Counts(passes=stored.passes, trials=stored.trials) if stored else None


def case_findings(cursor: EvidenceCursor, case: CaseProgress) -> Iterator[Finding]:
    def finding(kind: FindingKind, message: str, *, accepted: bool = False) -> Finding:
        blocks = not accepted and kind != case.blame
        return Finding(
            kind=kind, case=case.evidence.id, blocks=blocks, accepted=accepted, message=message
        )

    if case.change.violations:
        yield finding("violation", _violation(case), accepted=case.evidence.violation_accepted)
    if case.state == "regressed":
        message = _rise(case) if case.on_violations else f"It passed {_comparison(case)}."
        yield finding("regression", message, accepted=case.evidence.accepted)
    elif cursor.breaks_critical(case):
        yield finding("failure", f"Every trial must pass, and {_counts(case.change)} did.")
    if case.state == "error" or case.change.unknown:
        yield _error(case)
    if case.state == "unsettled":
        undecided = finding("unsettled", _unsettled(cursor, case))
        yield undecided.model_copy(update={"help": case.help})
    elif case.blame:
        yield finding(case.blame, _blame(case))


def _error(case: CaseProgress) -> Finding:
    counts = case.change
    if counts.unknown:
        message = f"A must-not could not be evaluated in {counts.unknown} of {counts.read} trials."
    elif counts.errors:
        lost = f"{counts.errors} of {counts.errors + counts.trials} attempts ended in an error"
        message = f"It could not be measured: {lost}."
    else:
        message = case.note or "Its retests ended in errors."
    if case.errors_only_with_change and counts.unknown:
        message += " On the base it could."
    elif case.errors_only_with_change:
        message += " The base's agent answers, and this one does not."
    return Finding(
        kind="error",
        case=case.evidence.id,
        blocks=True,
        message=message,
        only_with_change=case.errors_only_with_change,
    )


def _counts(counts: SideCounts) -> str:
    return f"{counts.passes}/{counts.trials}"


def _comparison(case: CaseProgress) -> str:
    before = _before(case)
    then = f"{before.passes}/{before.trials} {_SOURCES[before.source]} and " if before else ""
    return f"{then}{_counts(case.change)} with this change"


def _earlier_violations(case: CaseProgress) -> str:
    stored = case.evidence.stored
    if case.base_runs and case.base.trials and (case.base.violations or case.on_violations):
        return f"{case.base.violations} of {case.base.trials} on the base"
    return f"{stored.violations} of {stored.trials} in the baseline" if stored else ""


def _violation(case: CaseProgress) -> str:
    message = f"A must-not happened in {case.change.violations} of {case.change.trials} trials."
    if case.base.violations or (case.evidence.stored and case.evidence.stored.violations):
        return f"{message} The base violates too: {_earlier_violations(case)}."
    return message


def _rise(case: CaseProgress) -> str:
    now = f"{case.change.violations} of {case.change.trials} with this change"
    return f"Its accepted violations rose from {_earlier_violations(case)} to {now}."


def _unsettled(cursor: EvidenceCursor, case: CaseProgress) -> str:
    why = cursor.evidence.stopped if cursor.cut_short else "the verdict was already red"
    if not case.change.trials:
        return f"It was not run: {why}."
    return f"It passed {_comparison(case)}. " + (case.note or f"Its retests were cut short: {why}.")


def _blame(case: CaseProgress) -> str:
    stored = f"{case.stored[0]}/{case.stored[1]} in the baseline"
    fell = f"It fell from {stored} to {_counts(case.change)}"
    if case.blame == "drift":
        at_anchor = case.anchor if case.evidence.anchor_runs == "apart" else case.base
        return (
            f"{fell}, but the baseline entry's own agent now passes {_counts(at_anchor)}: "
            "something outside the repository changed, such as the provider's model."
        )
    message = f"{fell}, but it is already broken on the base branch ({_counts(case.base)})."
    return f"{message} " + (
        case.note or f"The baseline entry's own agent passes {_counts(case.anchor)}."
    )
