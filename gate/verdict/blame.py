"""Telling drift from a broken base, when the base's agent fails a case as the change does."""

from gate.records.baseline import Entry
from gate.records.evidence import Side
from gate.verdict.cursor import CaseProgress, EvidenceCursor, WantedTrials
from gate.verdict.doubt import (
    SHARED_OR_DRIFT,
    doubt_threshold,
    far_below_entries,
    shared_fault_help,
)
from gate.verdict.e_values import NOTHING, RELIABLE, PassCount, chance_of_fall, proof_from_counts

_CONTROLS = 3
_TRIALS = 4  # of an earlier agent, before anything is said of it
FAR_BELOW = 300.0  # the proof at which cases are said to be far below their baseline entries
_MOST_VIOLATIONS = 10
_WITH_BASE = 0.6  # of the threshold for doubt, to keep within `policy.false_red`
_FURTHER = 0.01  # the chance below which a case has fallen further than its recorded drift


def runs_properly(cursor: EvidenceCursor, case: CaseProgress, side: Side) -> bool:
    """Return whether an earlier agent's failures on a case can be trusted.

    Run from an export, it may lack a file or a dependency. It would then fail everything, and so
    excuse every regression.
    """
    counts = case.counts(side)
    if not counts.trials:
        return False
    if counts.passes:
        return True
    if counts.crashes == counts.trials:
        return case.change.crashes > 0 and _passes_controls(cursor, case, side) is True
    return _passes_controls(cursor, case, side) is not False


def _passes_controls(cursor: EvidenceCursor, case: CaseProgress, side: Side) -> bool | None:
    """Return whether that agent passes cases that the baseline and the change pass, or None."""
    key = agent_of(case, side)
    if key not in cursor.passes_controls:
        fit = [
            other
            for other in cursor.cases
            if (other.base_runs if side == "base" else other.evidence.anchor_runs == "apart")
            and agent_of(other, side) == key
            and other.stored[0] >= RELIABLE * other.stored[1] > 0
            and other.change.passes == other.change.trials > 0
        ]
        controls = fit[:: max(1, len(fit) // _CONTROLS)][:_CONTROLS]
        if not controls:
            return None
        taken = cursor.take([(control, side, 2) for control in controls])
        passes = sum(seen.outcome == "pass" for batch in taken for seen in batch)
        cursor.passes_controls[key] = passes >= len(controls)
    return cursor.passes_controls[key]


def agent_of(case: CaseProgress, side: Side) -> tuple[Side, str | None]:
    """Return a key for the earlier agent that plays that side of a case."""
    return side, case.evidence.stored.anchor if side == "anchor" and case.evidence.stored else None


def assign_blame(cursor: EvidenceCursor) -> None:
    """Explain the cases that are far below their baseline entry on both the base and the change.

    Each has drifted, was broken on the base, or is undecided if the change may still be the cause.
    """
    retested = [
        case
        for case in cursor.cases
        if case.pairs[2] and case.state == "cleared" and case.base_runs
    ]
    below = [case for case in retested if _is_far_below_entry(case, FAR_BELOW / 10)]
    cursor.take([(case, "base", max(0, _TRIALS - case.base.trials)) for case in below])
    below = [case for case in below if _is_far_below_entry(case, FAR_BELOW)]
    if cursor.evidence.may_share_fault:
        # The paired retest has cleared these on the base's failures alone, which prove nothing.
        others = [c for c in retested if c not in below and _is_far_below_entry(c, 0)]
        threshold = doubt_threshold(cursor) * _WITH_BASE
        below += far_below_entries(cursor, others, _pooled, threshold)
    cursor.take(
        [(case, "anchor", _TRIALS) for case in below if case.evidence.anchor_runs == "apart"]
    )
    for case in below:
        _explain(cursor, case)


def _explain(cursor: EvidenceCursor, case: CaseProgress) -> None:
    evidence = case.evidence
    anchor_passes = False
    if evidence.anchor_runs == "as-base":
        case.blame = "drift"
    elif evidence.anchor_runs == "no" or not runs_properly(cursor, case, "anchor"):
        case.blame = "broken-on-base"
        case.note = "The baseline entry's agent could not be run, so drift is not ruled out."
    else:
        anchor_passes = not _is_low(case, "anchor")
        case.blame = "broken-on-base" if anchor_passes else "drift"
    if not cursor.evidence.may_share_fault or evidence.same_requests:
        return
    # A base that met the baseline when it was merged may be failing only as an export.
    if anchor_passes and not evidence.base_measured:
        return
    if evidence.stored and is_recorded_drift(evidence.stored, _pooled(case)):
        return
    case.blame, case.state, case.help = None, "unsettled", shared_fault_help(cursor)
    passed = f"{case.base.passes}/{case.base.trials}"
    case.note = f"The base's agent now passes {passed} too. {SHARED_OR_DRIFT}"


def is_recorded_drift(entry: Entry, now: PassCount) -> bool:
    """Return whether the entry records a drift, and the case has not fallen further since."""
    return entry.drifted is not None and chance_of_fall(entry.drifted, now) > _FURTHER


def _pooled(case: CaseProgress) -> PassCount:
    return case.base.passes + case.change.passes, case.base.trials + case.change.trials


def _is_far_below_entry(case: CaseProgress, proof: float) -> bool:
    if case.stored == NOTHING or case.change.violations or not _is_low(case, "base"):
        return False
    return proof_from_counts(case.stored, _pooled(case)) >= proof


def _is_low(case: CaseProgress, side: Side) -> bool:
    """Return whether that side's pass rate is nearer to the change's than to the baseline's."""
    counts = case.counts(side)
    midway = (case.stored[0] / case.stored[1] + case.change.passes / case.change.trials) / 2
    return counts.passes <= midway * counts.trials


def try_violations_on_base(cursor: EvidenceCursor) -> None:
    """Run the base on the first few violated cases, so that the report can say if it violates."""
    wanted: list[WantedTrials] = [
        (case, "base", 3 - case.base.read)
        for case in cursor.cases
        if case.change.violations and case.base_runs and case.base.read < 3
    ]
    cursor.take(wanted[:_MOST_VIOLATIONS])
