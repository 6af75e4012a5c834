"""The rule that finds which parts of a change broke a case. It is a pure function.

It runs the versions that tell most, until one cause leads. Then it plays fresh pairs of trials, on
two versions that differ in one suspected part and nothing else. A part is named only when those
pairs prove that it makes the case worse, and all the trials together leave little doubt.
"""

from collections.abc import Callable, Sequence
from math import exp, log
from typing import NamedTuple

from gate.verdict.e_values import NOTHING, PassCount
from gate.verdict.suspects import BrokenCase, Cause, Rates, SearchTrial, Suspects, Version
from gate.verdict.versions import UsableVersions, most_informative

_LEADS = 0.8  # the probability at which a cause is put to the proof
_PROOF = 20.0  # an e-value: a part that makes no difference reaches it once in 20 times at most
_DIFFERS = 65.0  # the same for all the trials, which guards against a false red
_GUILTY = 0.99  # the probability, given all trials, that each named part is in the cause
_COMPLETE = 0.95  # the probability that the cause has no further part
_HOPELESS = 0.05  # the probability of all causes together at which the search gives up
_DOUBTFUL, _PLENTY = 0.2, 50  # So it does at this chance of mere noise, with fewer trials left.
_NARROWED = 0.95


class NextTrials(NamedTuple):
    """One trial of each of these versions. They may run side by side."""

    versions: list[Version]
    proves: Cause | None = None


class SearchOutcome(NamedTuple):
    cause: Cause | None = None
    """None unless it was proved."""
    kept: PassCount = NOTHING
    """The good trials of the proof with the cause, and below without it."""
    reverted: PassCount = NOTHING
    restoring: Version = frozenset()
    """What was reverted in the latter: the cause, and any part that has to go with it."""
    suspects: tuple[int, ...] = ()
    """With no cause, the parts that are still suspected. Empty if probably none is to blame."""
    out_of_trials: bool = False


class _Comparison(NamedTuple):
    """Two versions that differ only in whether `part` is reverted."""

    part: int
    kept: Version
    reverted: Version


def next_step(
    case: BrokenCase, trials: Sequence[SearchTrial], left: int
) -> NextTrials | SearchOutcome:
    """Return the trials to run next, never more than `left`, or else the outcome."""
    suspects, usable = Suspects(case, trials), UsableVersions(case.parts, trials)
    causes = suspects.causes
    if _is_hopeless(case, suspects, left):
        return SearchOutcome()
    cause = max(causes, key=causes.__getitem__)
    comparisons = _comparisons(case, cause, usable) if causes[cause] >= _LEADS else []
    unproved = [each for each in comparisons if _proof(case, trials, cause, each) < _PROOF]
    if 0 < len(wanted := _next_pairs(trials, cause, unproved)) <= left:
        return NextTrials(wanted, cause)
    has_proof = bool(comparisons) and not unproved
    is_sure = (
        has_proof
        and min(suspects.guilt[part] for part in cause.parts) >= _GUILTY
        and suspects.proof_of_difference >= _DIFFERS
    )
    high, low = _mean(suspects.rates(cause))
    if left and not (has_proof and causes[cause] >= _COMPLETE):
        version = most_informative(suspects, (high, low), usable)
        if version is not None:
            # A fault that shows only now and then takes several trials to say anything.
            return NextTrials([version] * min(left, max(1, int(0.7 / (high - low)))))
    if is_sure:
        return _named(trials, cause, comparisons)
    if left and has_proof:
        sides = (side for each in comparisons for side in (each.kept, each.reverted))
        return NextTrials([min(sides, key=lambda side: len(_results(trials, cause, side)))], cause)
    return SearchOutcome(suspects=_narrowed(suspects), out_of_trials=not left)


def search(
    case: BrokenCase, run: Callable[[list[Version]], Sequence[bool | None]], left: Callable[[], int]
) -> SearchOutcome:
    """Follow the rule to its outcome. `left` returns how many more trials may be run."""
    trials: list[SearchTrial] = []
    while isinstance(step := next_step(case, trials, left()), NextTrials):
        results = zip(step.versions, run(step.versions), strict=True)
        trials += [SearchTrial(version, good, step.proves) for version, good in results]
    return step


def _is_hopeless(case: BrokenCase, suspects: Suspects, left: int) -> bool:
    # A rare violation looks like a false red for a long time, and so does a slight fall.
    gives_up_early = 0 < left < _PLENTY and not case.violation
    is_doubtful = gives_up_early and suspects.only_noise >= _DOUBTFUL
    return is_doubtful or sum(suspects.causes.values()) < _HOPELESS


def _comparisons(case: BrokenCase, cause: Cause, usable: UsableVersions) -> list[_Comparison]:
    """Return a comparison for each part of the cause, or none if one of them cannot be run."""
    found = []
    for part in cause.parts:
        # Another part may have to be reverted on both sides, for the agent to run at all.
        others = [frozenset(), frozenset(cause.parts), *sorted(usable.working, key=len)]
        others.append(frozenset(range(case.parts)))
        options = (
            _Comparison(part, kept, reverted)
            for kept, reverted in ((each - {part}, each | {part}) for each in others)
            if cause.is_reverted_in(reverted)
            and not cause.is_reverted_in(kept)
            and kept not in usable.failed
            and reverted not in usable.failed
        )
        if (option := next(options, None)) is None:
            return []
        found.append(option)
    return found


def _results(trials: Sequence[SearchTrial], cause: Cause, version: Version) -> list[bool]:
    own = (trial for trial in trials if trial.proves == cause and trial.version == version)
    return [trial.good for trial in own if trial.good is not None]


def _next_pairs(
    trials: Sequence[SearchTrial], cause: Cause, unproved: Sequence[_Comparison]
) -> list[Version]:
    """Return the trials that give each comparison one more pair. They may share a version."""
    wanted: dict[Version, int] = {}
    for each in unproved:
        have = {side: len(_results(trials, cause, side)) for side in (each.reverted, each.kept)}
        pairs = min(have.values()) + 1
        for side, count in have.items():
            wanted[side] = max(wanted.get(side, 0), pairs - count)
    return [version for version, count in wanted.items() for _ in range(count)]


def _proof(
    case: BrokenCase, trials: Sequence[SearchTrial], cause: Cause, comparison: _Comparison
) -> float:
    """Return the e-value that the part makes the case worse, as `proof_from_pairs` computes one.

    Its bets are the rates that were likely before the first pair, so a rare violation has its own.
    """
    reverted, kept = (_results(trials, cause, v) for v in (comparison.reverted, comparison.kept))
    if not (pairs := min(len(reverted), len(kept))):
        return 0
    start = next(at for at, trial in enumerate(trials) if trial.proves == cause)

    def gain(rate: float, midway: float, results: list[bool]) -> float:
        good = sum(results[:pairs])
        return good * log(rate / midway) + (pairs - good) * log((1 - rate) / (1 - midway))

    def bet(high: float, low: float) -> float:
        midway = (high + low) / 2
        return exp(min(600, gain(high, midway, reverted) + gain(low, midway, kept)))

    stakes = Suspects(case, trials[:start]).rates(cause)
    return sum(stake * bet(*rates) for rates, stake in stakes.items())


def _named(
    trials: Sequence[SearchTrial], cause: Cause, comparisons: Sequence[_Comparison]
) -> SearchOutcome:
    def count(versions: set[Version]) -> PassCount:
        results = [good for version in versions for good in _results(trials, cause, version)]
        return sum(results), len(results)

    kept, reverted = {each.kept for each in comparisons}, {each.reverted for each in comparisons}
    return SearchOutcome(cause, count(kept), count(reverted), frozenset().union(*reverted))


def _mean(rates: dict[Rates, float]) -> Rates:
    high, low = (sum(each[at] * share for each, share in rates.items()) for at in (0, 1))
    return high, low


def _narrowed(suspects: Suspects) -> tuple[int, ...]:
    """Return the fewest of the likeliest parts that very probably hold a part of the cause."""
    causes, guilt = suspects.causes, suspects.guilt
    order = sorted(range(len(guilt)), key=lambda part: -guilt[part])
    shares = [0.0] * len(order)
    place = {part: at for at, part in enumerate(order)}
    for cause, chance in causes.items():
        shares[min(place[part] for part in cause.parts)] += chance
    needed = _NARROWED * sum(shares)
    count = next(n for n in range(1, len(order) + 1) if sum(shares[:n]) >= needed)
    # The other part of a likely pair is no less suspected for coming second.
    return tuple(sorted({*order[:count], *(part for part in order if guilt[part] >= 0.2)}))
