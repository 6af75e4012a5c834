"""What a report says about the replays: what they saved, and why other cases ran live."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from gate.gating.plan import Plan, PlannedCase
from gate.gating.replay import CaseReplay
from gate.records.recording import (
    ReplaySummary,
    RequestDifference,
)
from gate.syntax.wording import counted, listed, shortened
from gate.verdict.rule import USUAL_EFFORT

_QUOTED = 200


def replay_summary(
    plan: Plan, spared: list[CaseReplay], live: list[PlannedCase], differing: list[CaseReplay]
) -> ReplaySummary:
    """Return what the spared cases would have cost, and how the requests of the others differ."""
    calls, costs = 0.0, []
    for each in spared:
        entry = each.planned.entry
        looks = USUAL_EFFORT.first_trials(entry.passes, entry.trials) if entry else 1
        trials = max(each.planned.least_trials, plan.policy.trials, looks)
        calls += trials * fmean(len(trial.calls) for trial in each.trials)
        for used in (one.trial.metrics for one in each.replays):
            cost = (
                None if used.cost is None and used.tokens else (used.cost or 0) + used.grading_cost
            )
            costs.append(cost and cost * trials / len(each.replays))
    return ReplaySummary(
        cases=len({e.planned.case.id for e in spared} - {planned.case.id for planned in live}),
        calls=round(calls),
        cost=None if None in costs else sum(filter(None, costs)),
        differences=_grouped(differing),
    )


def _grouped(replays: list[CaseReplay]) -> list[RequestDifference]:
    """Return each kind of difference once, with its cases. A held-out case is never quoted."""
    groups: dict[tuple[str, bool], RequestDifference] = {}
    for each in sorted(replays, key=lambda each: each.planned.case.set == "holdout"):
        case = each.planned.case
        for found in next((one.differences for one in each.replays if one.differences), []):
            key = found.where, bool(found.changing)
            if key not in groups and case.set == "holdout":
                found = RequestDifference(where="a held-out case's requests or outcome")
                key = found.where, False
            quoted = {"text": shortened(found.text, _QUOTED), "cases": []}
            group = groups.setdefault(key, found.model_copy(update=quoted))
            if case.id not in group.cases[-1:]:
                group.cases.append(case.id)
    return sorted(groups.values(), key=lambda group: -len(group.cases))


def replay_notes(live: list[CaseReplay], *, distrusted: bool) -> Iterator[str]:
    problems: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for each in live:
        if each.problem or (each.same and each.recording and not each.recording.replays):
            problems[each.problem or "unreliable"][each.planned.case.id] = None
    for problem, cases in problems.items():
        remedy = "Upgrade Agent Gate." if "newer" in problem else "`gate baseline` renews it."
        yield f"Measured live, since the recording is {problem}: {listed(cases, 5)}. {remedy}"
    if violated := {
        e.planned.case.id: None for e in live if any(r.new_violation for r in e.replays)
    }:
        yield (
            f"A must-not happened on answers that the baseline recorded: {listed(violated, 5)}. "
            "`gate check` repeats that; `gate run` asks the model anew, and may not."
        )
    same = sum(each.same and not each.problem for each in live)
    if distrusted and same and any(any(each.repeated) and not each.same for each in live):
        yield (
            f"{counted(same, 'case')} replayed, and ran live too: the change reaches some "
            "trials of many other cases, so it may reach unrecorded trials of these."
        )
