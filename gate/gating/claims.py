"""Measuring the low pass counts that a change adds to the baseline, since they excuse failures.

These are a record of drift, and a first entry for a case that the base has without one.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gate.gating.entries import trials_for_entry
from gate.gating.pairing import CasePair
from gate.gating.plan import BaselineClaim, Plan
from gate.records.baseline import Baseline
from gate.records.requests import TrialRequest, TrialRunner
from gate.records.result import Finding
from gate.records.trial import Trial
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


def run_claims(plan: Plan, runner: TrialRunner) -> list[Trial]:
    """Run each claim's case until it has failed often enough, or `_TRIALS` times."""
    trials: list[Trial] = []
    doubted = list(plan.claims)
    for number in range(_TRIALS):
        requests = [TrialRequest(claim.case, plan.head.agent, "entry", number) for claim in doubted]
        trials += [trial for _, trial in runner.run(requests)] if requests else []
        doubted = _unconfirmed(doubted, trials)
    return trials


def refuted_claims(plan: Plan, trials: Sequence[Trial]) -> Iterator[Finding]:
    """Yield a finding for each claim whose case has not failed often enough in `trials`."""
    passes = Counter(trial.case for trial in trials if trial.outcome == "pass")
    for claim in _unconfirmed(plan.claims, trials):
        yield _finding(claim, passes[claim.case.id])


def _unconfirmed(claims: Sequence[BaselineClaim], trials: Sequence[Trial]) -> list[BaselineClaim]:
    failures = Counter(trial.case for trial in trials if trial.outcome in ("fail", "violation"))
    return [claim for claim in claims if failures[claim.case.id] < claim.failures]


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
