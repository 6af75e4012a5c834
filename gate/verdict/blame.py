"""Whose fault it is when an earlier agent fails too: the provider's, the base's, or ours."""

from gate.records.evidence import Side
from gate.verdict.cursor import Ask, EvidenceCursor, Inquiry
from gate.verdict.odds import NOTHING, RELIABLE, proof_from_counts

_CONTROLS = 3
_TRIALS = 4  # of an earlier agent, before anything is said of it
SUNK = 300.0  # the proof at which cases are said to be below their bars
_MOST_VIOLATIONS = 10


def can_be_believed(cursor: EvidenceCursor, one: Inquiry, side: Side) -> bool:
    """Whether an earlier agent's failures on a case are its own.

    Run from an export, it may lack a file or a dependency. It would then fail everything, and so
    excuse every regression.
    """
    tally = one.tally(side)
    if not tally.trials:
        return False
    if tally.passes:
        return True
    if tally.crashes == tally.trials:
        return one.change.crashes > 0 and _passes_controls(cursor, one, side) is True
    return _passes_controls(cursor, one, side) is not False


def _passes_controls(cursor: EvidenceCursor, one: Inquiry, side: Side) -> bool | None:
    """Whether that agent passes cases that the baseline and the change pass, if there are any."""
    key = agent_of(one, side)
    if key not in cursor.soundness:
        fit = [
            other
            for other in cursor.inquiries
            if (other.base_runs if side == "base" else other.case.anchor_runs == "apart")
            and agent_of(other, side) == key
            and other.stored[0] >= RELIABLE * other.stored[1] > 0
            and other.change.passes == other.change.trials > 0
        ]
        controls = fit[:: max(1, len(fit) // _CONTROLS)][:_CONTROLS]
        if not controls:
            return None
        taken = cursor.take([(control, side, 2) for control in controls])
        passes = sum(seen.outcome == "pass" for batch in taken for seen in batch)
        cursor.soundness[key] = passes >= len(controls)
    return cursor.soundness[key]


def agent_of(one: Inquiry, side: Side) -> tuple[Side, str | None]:
    """Which earlier agent plays that side of a case."""
    return side, one.case.stored.anchor if side == "anchor" and one.case.stored else None


def assign_blame(cursor: EvidenceCursor) -> None:
    """Mark the cases that are well below their bar on the base as on the change."""
    below = [
        one
        for one in cursor.inquiries
        if one.pairs[2] and one.state == "cleared" and one.base_runs and _has_sunk(one, SUNK / 10)
    ]
    cursor.take([(one, "base", max(0, _TRIALS - one.base.trials)) for one in below])
    below = [one for one in below if _has_sunk(one, SUNK)]
    cursor.take([(one, "anchor", _TRIALS) for one in below if one.case.anchor_runs == "apart"])
    for one in below:
        if one.case.anchor_runs == "as-base":
            one.blame = "drift"
        elif one.case.anchor_runs == "no" or not can_be_believed(cursor, one, "anchor"):
            one.blame = "broken-on-base"
            one.note = "The agent that set the bar could not be run, so drift is not ruled out."
        else:
            one.blame = "drift" if _is_low(one, "anchor") else "broken-on-base"


def _has_sunk(one: Inquiry, proof: float) -> bool:
    if one.stored == NOTHING or one.change.violations or not _is_low(one, "base"):
        return False
    now = (one.base.passes + one.change.passes, one.base.trials + one.change.trials)
    return proof_from_counts(one.stored, now) >= proof


def _is_low(one: Inquiry, side: Side) -> bool:
    """Whether that side is nearer to the change's rate than to the bar."""
    tally = one.tally(side)
    midway = (one.stored[0] / one.stored[1] + one.change.passes / one.change.trials) / 2
    return tally.passes <= midway * tally.trials


def try_violations_on_base(cursor: EvidenceCursor) -> None:
    """Run the base on the first few violated cases, so that the report can say if it violates."""
    asks: list[Ask] = [
        (one, "base", 3 - one.base.read)
        for one in cursor.inquiries
        if one.change.violations and one.base_runs and one.base.read < 3
    ]
    cursor.take(asks[:_MOST_VIOLATIONS])
