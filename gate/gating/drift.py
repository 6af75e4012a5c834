"""Recording drift in the baseline, as proof for the checks that follow.

When a program's base and change both fail, the change may have broken something that they share.
Only a run of the baseline's own agent, unchanged, rules that out. So such a run records the fall,
and a later run in which the fall is gone removes the record.
"""

from collections.abc import Sequence
from statistics import fmean

from gate.gating.experiment import MeasuredCase
from gate.gating.plan import Plan
from gate.records.baseline import Entry
from gate.records.result import Finding
from gate.verdict.blame import is_recorded_drift
from gate.verdict.cursor import score_of

_NOTABLE = 0.05  # a further fall in the suite's pass rate that is recorded again


def with_drift_recorded(
    plan: Plan,
    cases: Sequence[MeasuredCase],
    findings: Sequence[Finding],
    entries: dict[str, Entry],
) -> dict[str, Entry]:
    """Return `entries`, with a record on each case that has drifted and none where it recovered."""
    drifted = {found.case for found in findings if found.kind == "drift" and _may_record(plan)}
    entries = dict(entries)
    for case in cases:
        name, now = case.planned.case.id, score_of(case.evidence.change)
        entry = entries[name]
        if name in drifted and not is_recorded_drift(entry, now):
            entries[name] = entry.model_copy(update={"drifted": now})
        elif entry.drifted and name not in drifted and 2 * now[0] > now[1]:
            entries[name] = entry.model_copy(update={"drifted": None})
    return entries


def drifted_rate(
    plan: Plan, cases: Sequence[MeasuredCase], findings: Sequence[Finding]
) -> float | None:
    """Return the pass rate of a suite-wide drift that the baseline should have on record."""
    recorded = plan.baseline.drifted_rate if plan.baseline else None
    if not any(found.kind == "drift" and not found.case for found in findings):
        is_partial = bool(plan.unchanged) or any(found.blocks for found in findings)
        return recorded if is_partial else None
    if not _may_record(plan):
        return recorded
    counts = (score_of(case.evidence.change) for case in cases)
    rate = round(fmean(passes / trials for passes, trials in counts if trials), 2)
    return rate if recorded is None or rate < recorded - _NOTABLE else recorded


def _may_record(plan: Plan) -> bool:
    # A `model` agent shares nothing with its base, so a check proves its drift without a record.
    return plan.same_agent and not plan.head.agent.config.agent.traits.defined_by_config
