"""Which parts of a change may have broken a case, and how likely each explanation is.

A version of the agent is the set of parts that are reverted in it. These probabilities steer the
search. They never name a part on their own: that takes the proof in `gate.verdict.culprits`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from math import exp, log, prod
from typing import NamedTuple

from gate.records.culprits import Breaks
from gate.verdict.e_values import PassCount

Version = frozenset[int]
Rates = tuple[float, float]
"""How often a trial is good when the cause is reverted, and when it is there."""

# Each rate with its prior weight. An agent without the cause hardly ever violates a must-not.
_RESTORED = {0.995: 1, 0.95: 6, 0.85: 2, 0.7: 1, 0.5: 0.5}
_RESTORED_VIOLATION = {0.999: 8, 0.97: 1, 0.9: 0.5}
_BROKEN = {0.01: 1, 0.1: 6, 0.25: 2, 0.45: 1.5, 0.65: 1, 0.8: 1, 0.92: 0.7}
_UNCHANGED = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95)
_PRIOR: dict[Breaks, float] = {"alone": 0.72, "together": 0.07, "each": 0.07}
_FALSE_RED, _ELSEWHERE = 0.1, 0.04
_KNOWN = 2.0  # the prior weight of a cause that broke another case, beside 1 for all the rest
_CHECK_TRIALS = 10  # the most that the check's counts weigh, since they were chosen for being bad


class Cause(NamedTuple):
    """One part that breaks the case, two that do so only together, or two that each do."""

    breaks: Breaks
    parts: tuple[int, ...]

    def is_reverted_in(self, version: Version) -> bool:
        return (all if self.breaks == "each" else any)(part in version for part in self.parts)


class SearchTrial(NamedTuple):
    version: Version
    good: bool | None
    """Whether the fault was absent. None is no evidence."""
    proves: Cause | None = None
    """The cause that it was run to confirm, if any."""


@dataclass(frozen=True, slots=True)
class BrokenCase:
    """What the check found out about a case. The counts are of trials without the fault."""

    parts: int
    base: PassCount
    change: PassCount
    violation: bool = False
    known: tuple[Cause, ...] = ()
    """The causes that were proved on other cases."""


class Suspects:
    """The probability of each cause, given the trials. The two pass rates are integrated out."""

    def __init__(self, case: BrokenCase, trials: Sequence[SearchTrial]) -> None:
        self._case = case
        seen = [trial for trial in trials if trial.good is not None]
        # Sets of trials are bit masks, which keeps thousands of causes cheap to weigh.
        self._good = sum(1 << at for at, trial in enumerate(seen) if trial.good)
        self._all = self._good.bit_count(), len(seen)
        self._reverting = [
            sum(1 << at for at, trial in enumerate(seen) if part in trial.version)
            for part in range(case.parts)
        ]

    @cached_property
    def causes(self) -> dict[Cause, float]:
        """The probabilities. What they lack of 1 is for a false red, or for some other cause."""
        return {cause: weight / self._total for cause, weight in self._weights.items()}

    @property
    def false_red(self) -> float:
        """The probability that every version has the same pass rate."""
        return self._unchanged / self._total

    @property
    def only_noise(self) -> float:
        """The share of that in which the rate is near a half, where chance best mimics a cause."""
        middling = sum(_chance(rate, self._all) for rate in _UNCHANGED if abs(rate - 0.5) < 0.25)
        return _FALSE_RED * middling / len(_UNCHANGED) / self._total

    @property
    def proof_of_difference(self) -> float:
        """The e-value that the versions differ at all, against the one rate that fits them best.

        If they do not, the chance that it ever reaches x is at most 1/x, however they were chosen.
        """
        good, trials = self._all
        if not 0 < good < trials:
            return 0
        prior = sum(_PRIOR.values()) + (_KNOWN if self._case.known else 0)
        return sum(self._weights.values()) / prior / _chance(good / trials, self._all)

    @cached_property
    def _weights(self) -> dict[Cause, float]:
        case, likelihood = self._case, cache(self._likelihood)
        weights = {
            cause: prior * likelihood(self._restored(cause)) for cause, prior in _causes(case.parts)
        }
        for cause in case.known:
            weights[cause] += _KNOWN / len(case.known) * likelihood(self._restored(cause))
        return weights

    @cached_property
    def _unchanged(self) -> float:
        return _FALSE_RED * sum(_chance(rate, self._all) for rate in _UNCHANGED) / len(_UNCHANGED)

    @cached_property
    def _total(self) -> float:
        return sum(self._weights.values()) + self._unchanged + _ELSEWHERE * self._likelihood((0, 0))

    def _likelihood(self, restored: PassCount) -> float:
        return sum(self._weighted_rates(restored).values())

    @cached_property
    def guilt(self) -> list[float]:
        """For each part, the probability that it is in the cause."""
        guilt = [0.0] * self._case.parts
        for cause, chance in self.causes.items():
            for part in cause.parts:
                guilt[part] += chance
        return guilt

    def rates(self, cause: Cause) -> dict[Rates, float]:
        """Return the probability of each pair of rates, if this is the cause."""
        weights = self._weighted_rates(self._restored(cause))
        total = sum(weights.values())
        return {rates: weight / total for rates, weight in weights.items()}

    def _restored(self, cause: Cause) -> PassCount:
        first, last = self._reverting[cause.parts[0]], self._reverting[cause.parts[-1]]
        trials = first & last if cause.breaks == "each" else first | last
        return (trials & self._good).bit_count(), trials.bit_count()

    def _weighted_rates(self, restored: PassCount) -> dict[Rates, float]:
        case, (good, trials) = self._case, self._all
        broken = good - restored[0], trials - restored[1]
        return {
            (high, low): prior * _chance(high, restored) * _chance(low, broken)
            for (high, low), prior in _prior_rates(case.base, case.change, case.violation).items()
        }


@cache
def _causes(parts: int) -> list[tuple[Cause, float]]:
    def of(breaks: Breaks) -> Iterator[tuple[Cause, float]]:
        sets = list(combinations(range(parts), 1 if breaks == "alone" else 2))
        return ((Cause(breaks, each), _PRIOR[breaks] / len(sets)) for each in sets)

    return [each for breaks in _PRIOR for each in of(breaks)]


@cache
def _prior_rates(base: PassCount, change: PassCount, violation: bool) -> dict[Rates, float]:
    def fit(rate: float, count: PassCount) -> float:
        return float(_chance(rate, count) ** min(1, _CHECK_TRIALS / max(1, count[1])))

    weights = {
        (high, low): prod([restored, broken, fit(high, base), fit(low, change)])
        for high, restored in (_RESTORED_VIOLATION if violation else _RESTORED).items()
        for low, broken in _BROKEN.items()
        if 1 - low >= 1.8 * (1 - high) and (violation or high - low >= 0.25)
    }
    total = sum(weights.values())
    return {rates: weight / total for rates, weight in weights.items()}


@cache
def _chance(rate: float, count: PassCount) -> float:
    """Return the chance of these outcomes, relative to a coin's so that it stays within a float."""
    good, trials = count
    return exp(max(-300, min(300, good * log(2 * rate) + (trials - good) * log(2 - 2 * rate))))
