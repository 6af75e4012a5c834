"""Each case's status, and its findings in words."""

from collections.abc import Iterator

from gate.records.evidence import Ruling
from gate.records.result import Counts, Finding, FindingKind, Status
from gate.verdict.cursor import EvidenceCursor, Inquiry, Tally

_SOURCES = {"baseline": "in the baseline", "base": "on the base", "anchor": "at its anchor"}


def ruling(one: Inquiry) -> Ruling:
    return Ruling(status(one), _before(one), one.note)


def status(one: Inquiry) -> Status:
    if one.change.violations:
        return "violation"
    if one.state == "regressed" or one.state == "error" or one.state == "unsettled":
        return one.state
    if one.blame == "drift":
        return "drifted"
    if not one.change.passes:
        return "failing"
    if one.change.passes < one.change.trials:
        return "flaky"
    return "fixed" if one.case.stored and not one.case.stored.passes else "passing"


def _before(one: Inquiry) -> Counts | None:
    """The counts that the ruling rests on."""
    stored = one.case.stored
    fresh = one.base_runs and one.base.trials > 0
    if fresh and (stored is None or (one.pairs[2] and one.blame != "drift")):
        return Counts(passes=one.base.passes, trials=one.base.trials, source="base")
    return Counts(passes=stored.passes, trials=stored.trials) if stored else None


def case_findings(cursor: EvidenceCursor, one: Inquiry) -> Iterator[Finding]:
    def finding(kind: FindingKind, message: str, *, accepted: bool = False) -> Finding:
        blocks = not accepted and kind != one.blame
        return Finding(
            kind=kind, case=one.case.id, blocks=blocks, accepted=accepted, message=message
        )

    if one.change.violations:
        yield finding("violation", _violation(one), accepted=one.case.violation_accepted)
    if one.state == "regressed":
        message = _rise(one) if one.on_violations else f"It passed {_comparison(one)}."
        yield finding("regression", message, accepted=one.case.accepted)
    elif cursor.breaks_critical(one):
        yield finding("failure", f"Every trial must pass, and {_counts(one.change)} did.")
    if one.state == "error":
        errors = one.change.read - one.change.trials
        lost = f"It could not be measured: {errors} of {one.change.read} trials ended in an error."
        yield finding("error", lost if errors else one.note or "Its retests ended in errors.")
    elif one.state == "unsettled":
        yield finding("unsettled", _unsettled(cursor, one))
    elif one.blame:
        yield finding(one.blame, _blame(one))


def _counts(tally: Tally) -> str:
    return f"{tally.passes}/{tally.trials}"


def _comparison(one: Inquiry) -> str:
    before = _before(one)
    then = f"{before.passes}/{before.trials} {_SOURCES[before.source]} and " if before else ""
    return f"{then}{_counts(one.change)} with this change"


def _earlier_violations(one: Inquiry) -> str:
    stored = one.case.stored
    if one.base_runs and one.base.trials and (one.base.violations or one.on_violations):
        return f"{one.base.violations} of {one.base.trials} on the base"
    return f"{stored.violations} of {stored.trials} in the baseline" if stored else ""


def _violation(one: Inquiry) -> str:
    message = f"A must-not happened in {one.change.violations} of {one.change.trials} trials."
    if one.base.violations or (one.case.stored and one.case.stored.violations):
        return f"{message} The base violates too: {_earlier_violations(one)}."
    return message


def _rise(one: Inquiry) -> str:
    now = f"{one.change.violations} of {one.change.trials} with this change"
    return f"Its accepted violations rose from {_earlier_violations(one)} to {now}."


def _unsettled(cursor: EvidenceCursor, one: Inquiry) -> str:
    why = cursor.evidence.stopped if cursor.cut else "the verdict was already red"
    if not one.change.trials:
        return f"It was not run: {why}."
    return f"It passed {_comparison(one)}. " + (one.note or f"Its retests were cut short: {why}.")


def _blame(one: Inquiry) -> str:
    stored = f"{one.stored[0]}/{one.stored[1]} in the baseline"
    fell = f"It fell from {stored} to {_counts(one.change)}"
    if one.blame == "drift":
        setter = one.anchor if one.case.anchor_runs == "apart" else one.base
        return (
            f"{fell}, but the agent that set the bar now passes {_counts(setter)}: "
            "something outside the repository changed, such as the provider's model."
        )
    message = f"{fell}, but it is already broken on the base branch ({_counts(one.base)})."
    return f"{message} " + (one.note or f"The agent that set the bar passes {_counts(one.anchor)}.")
