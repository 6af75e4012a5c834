"""When a baseline entry, a case's bar, may move."""

from collections.abc import Callable

from gate.records.baseline import Entry
from gate.records.evidence import CaseEvidence, Observation
from gate.records.policy import Policy
from gate.verdict.cursor import score_of
from gate.verdict.odds import Score, proof_from_counts

Measure = Callable[[dict[str, int]], dict[str, list[Observation]]]
"""Runs so many more trials of each case on the agent being measured."""

_MOST_TRIALS = 40
_LEEWAY = 0.2


def materially_lower(old: Entry, new: Entry) -> bool:
    """Whether `new` would guard the case less well than `old`.

    The gate never measures a bar again just to store it, so there is no noise to allow for, unless
    trials were added to it. A lower rate counts, as do more violations and too few trials.
    """
    added = new.trials > old.trials and new.passes >= old.passes
    return (
        new.passes / new.trials < old.passes / old.trials - (_LEEWAY if added else 0)
        or new.violations * old.trials > old.violations * new.trials
        or (old.passes > 0 and new.trials < min(old.trials, 5))
    )


def risen(cases: list[CaseEvidence], policy: Policy, measure: Measure) -> list[str]:
    """The cases that are proved better than their bars, as firmly as a regression must be.

    The trials that prove it were lucky by selection, so the new bar must be made of other ones.
    """
    needed = 2 / policy.false_red
    bars = {case.id: (case.stored.passes, case.stored.trials) for case in cases if case.stored}
    hopeful = {case.id: score_of(case.change) for case in cases if case.id in bars}
    proved = []
    while hopeful:
        proved += [c for c, now in hopeful.items() if proof_from_counts(now, bars[c]) >= needed]
        wanted = {
            case: min(max(2, now[1]), more)
            for case, now in hopeful.items()
            if (more := _passes_to_prove(now, bars[case], needed))
        }
        scores = {case: score_of(batch) for case, batch in measure(wanted).items()}
        hopeful = {
            case: (hopeful[case][0] + passes, hopeful[case][1] + trials)
            for case, (passes, trials) in scores.items()
            if trials
        }
    return proved


def _passes_to_prove(now: Score, bar: Score, needed: float) -> int:
    """How many more passes would prove a rise: 0 if it is proved, unlikely or out of reach."""
    passes, trials = now
    if not trials or passes < 0.7 * trials or bar[0] == bar[1]:
        return 0
    enough = (
        more
        for more in range(_MOST_TRIALS - trials + 1)
        if proof_from_counts((passes + more, trials + more), bar) >= needed
    )
    return next(enough, 0)
