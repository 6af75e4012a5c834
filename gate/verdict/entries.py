"""When a baseline entry counts as lowered, and when it may be raised."""

from collections.abc import Callable

from gate.records.baseline import Entry
from gate.records.evidence import CaseEvidence, Observation
from gate.records.policy import Policy
from gate.verdict.cursor import score_of
from gate.verdict.e_values import PassCount, proof_from_counts

RunTrials = Callable[[dict[str, int]], dict[str, list[Observation]]]
"""Runs the given number of further trials of each case, and returns them."""

_MOST_TRIALS = 40
_LEEWAY = 0.2
# A shorter run would, over many merges, raise entries that were merely unlucky and leave those that
# were lucky. The suite would then always look lower than its baseline.
_UNBROKEN = 100


def materially_lower(old: Entry, new: Entry) -> bool:
    """Return whether `new` would guard the case less well than `old`.

    The gate never measures an entry again just to store it, so there is no noise to allow for
    unless trials were added. A lower rate counts, as do more violations and too few trials.
    """
    added = new.trials > old.trials and new.passes >= old.passes
    return (
        new.passes / new.trials < old.passes / old.trials - (_LEEWAY if added else 0)
        or new.violations * old.trials > old.violations * new.trials
        or (old.passes > 0 and new.trials < min(old.trials, 5))
    )


def improved_cases(cases: list[CaseEvidence], policy: Policy, measure: RunTrials) -> list[str]:
    """Return the cases that prove better than their entries, as firmly as a regression must.

    The trials that prove it were lucky by selection, so the new entry needs fresh ones.
    """
    needed = 2 / policy.false_red
    entries = {case.id: (case.stored.passes, case.stored.trials) for case in cases if case.stored}
    candidates = {case.id: score_of(case.change) for case in cases if case.id in entries}
    proved = []
    while candidates:
        proved += [c for c, now in candidates.items() if _has_risen(now, entries[c], needed)]
        wanted = {
            case: min(max(2, now[1]), more)
            for case, now in candidates.items()
            if (more := _passes_to_prove(now, entries[case], needed))
        }
        scores = {case: score_of(batch) for case, batch in measure(wanted).items()}
        candidates = {
            case: (candidates[case][0] + passes, candidates[case][1] + trials)
            for case, (passes, trials) in scores.items()
            if trials
        }
    return proved


def _has_risen(now: PassCount, entry: PassCount, needed: float) -> bool:
    """Return whether a case now passes more often than its entry says.

    Five stored trials are too few to prove that of a 3/5 or 4/5 case, so a long unbroken run of
    passes counts too.
    """
    return now[0] == now[1] >= _UNBROKEN or proof_from_counts(now, entry) >= needed


def _passes_to_prove(now: PassCount, entry: PassCount, needed: float) -> int:
    """Return how many more passes would prove a rise, or 0 if it is proved or out of reach."""
    passes, trials = now
    if not trials or passes < 0.7 * trials or entry[0] == entry[1]:
        return 0
    most = _UNBROKEN if passes == trials else _MOST_TRIALS
    enough = (
        more
        for more in range(most - trials + 1)
        if _has_risen((passes + more, trials + more), entry, needed)
    )
    return next(enough, 0)
