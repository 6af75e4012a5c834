"""Measuring the low pass counts that a change adds to the baseline, since they excuse failures.

These are a record of drift, and a first entry for a case that the base has without one.
"""

from collections.abc import Iterator, Mapping, Sequence

from gate.gating.entries import trials_for_entry
from gate.gating.pairing import CasePair
from gate.gating.plan import BaselineClaim, Plan
from gate.records.baseline import Baseline
from gate.records.requests import TrialRequest, TrialRunner
from gate.records.result import Finding
from gate.verdict.e_values import chance_of_fall

_TRIALS = 10
_UNLIKELY = 0.005


def added_claims(
    old: Baseline | None,
    new: Baseline | None,
    pairs: Sequence[CasePair],
    entry_ids: Mapping[str, str],
) -> Iterator[BaselineClaim]:
    """Yield what `new` claims beyond `old`, as far as a few trials could refute it."""
    for pair in pairs:
        if not (new and pair.now and (entry := new.cases.get(pair.now.id))):
            continue
        was = old.cases.get(entry_ids[pair.before.id]) if old and pair.before else None
        if entry.drifted and entry.drifted != (was and was.drifted):
            passes, trials = entry.drifted
            # Whatever the record says, a case that always passes has not drifted.
            failures = max(_fewest_failures(passes, trials), 1)
            yield BaselineClaim(pair.now, f"a record of its drift to {passes}/{trials}", failures)
        elif pair.before and not was:
            # An entry of very few trials could never be refuted, so it counts as a whole one.
            trials = max(entry.trials, trials_for_entry(pair.now), 5)
            if failures := _fewest_failures(entry.passes * trials // entry.trials, trials):
                what = f"its first baseline entry, {entry.passes}/{entry.trials}"
                yield BaselineClaim(pair.now, what, failures)


def _fewest_failures(passes: int, trials: int) -> int:
    """Return the fewest failures in `_TRIALS` trials that do not prove these counts too low."""
    return sum(
        chance_of_fall((_TRIALS - failures, _TRIALS), (passes, trials)) < _UNLIKELY
        for failures in range(_TRIALS)
    )


def refuted_claims(plan: Plan, runner: TrialRunner) -> Iterator[Finding]:
    """Run each claim's case until it has failed often enough. Yield a finding where it does not."""
    outcomes: dict[str, list[str]] = {claim.case.id: [] for claim in plan.claims}
    doubted = list(plan.claims)
    for number in range(_TRIALS):
        requests = [TrialRequest(claim.case, plan.head.agent, "entry", number) for claim in doubted]
        for request, trial in runner.run(requests) if requests else []:
            outcomes[request.case.id].append(trial.outcome)
        doubted = [each for each in doubted if _failures(outcomes[each.case.id]) < each.failures]
    for claim in doubted:
        yield _finding(claim, outcomes[claim.case.id].count("pass"))


def _failures(outcomes: list[str]) -> int:
    return outcomes.count("fail") + outcomes.count("violation")


def _finding(claim: BaselineClaim, passes: int) -> Finding:
    if _TRIALS - passes < claim.failures:
        return Finding(
            kind="lowered-baseline",
            case=claim.case.id,
            blocks=True,
            message=f"This change adds {claim.what}, but it passes {passes}/{_TRIALS}.",
            help="Restore baselines/ from the base, run `gate baseline`, and commit the result.",
        )
    return Finding(
        kind="error",
        case=claim.case.id,
        blocks=True,
        message=f"This change adds {claim.what}, which could not be measured.",
        help="Run the check again, or leave baselines/ out of this change.",
    )
