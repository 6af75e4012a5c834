"""Measuring the weak baseline entries that a change adds for cases which the base has without one.

Such an entry would excuse the case's failures in every later check.
"""

from collections.abc import Iterator

from gate.gating.entries import trials_for_entry
from gate.gating.plan import Plan
from gate.records.baseline import Entry
from gate.records.case import BoundCase
from gate.records.requests import TrialRequest, TrialRunner
from gate.records.result import Finding
from gate.verdict.e_values import chance_of_fall

_TRIALS = 10
_UNLIKELY = 0.005


def is_refuted(entry: Entry, case: BoundCase, passes: int = _TRIALS) -> bool:
    """Return whether so many passes, by default the most, would prove the entry too low."""
    # An entry of very few trials could never be refuted, so it counts as a whole one.
    trials = max(entry.trials, trials_for_entry(case), 5)
    stored = entry.passes * trials // entry.trials, trials
    return chance_of_fall((passes, _TRIALS), stored) < _UNLIKELY


def refuted_entries(plan: Plan, runner: TrialRunner) -> Iterator[Finding]:
    """Run the cases of `plan.first_entries`, and yield a finding for each that does not hold."""
    requests = [
        TrialRequest(case, plan.head.agent, "entry", number)
        for case, _ in plan.first_entries
        for number in range(_TRIALS)
    ]
    ran = runner.run(requests) if requests else []
    for case, entry in plan.first_entries:
        outcomes = [trial.outcome for request, trial in ran if request.case is case]
        passes = outcomes.count("pass")
        unknown = _TRIALS - len(outcomes) + outcomes.count("error")
        added = f"This change adds its first baseline entry, {entry.passes}/{entry.trials}"
        if is_refuted(entry, case, passes):
            yield Finding(
                kind="lowered-baseline",
                case=case.id,
                blocks=True,
                message=f"{added}, but it passes {passes}/{_TRIALS}.",
                help="Remove that entry, run `gate baseline`, and commit baselines/.",
            )
        elif is_refuted(entry, case, passes + unknown):
            yield Finding(
                kind="error",
                case=case.id,
                blocks=True,
                message=f"{added}, which could not be measured.",
                help="Run the check again, or leave that entry out of this change.",
            )
