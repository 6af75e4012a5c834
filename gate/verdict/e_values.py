"""The arithmetic of the verdict rule.

`odds_of_fall` only steers where trials are spent, so its assumptions can cost trials or miss a
regression, but cannot cause a false red. The functions named `proof_*` decide what blocks. Each is
an e-value: if the change is no worse, then whatever the pass rates, the chance that it ever reaches
1/x is at most x.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import comb, exp, lgamma, log

PassCount = tuple[int, int]
"""Passes, and trials."""
NOTHING: PassCount = (0, 0)
RELIABLE = 0.9

# Beta distributions of a pass rate: of any case, of one worth guarding, and of one that broke.
_ANY = (0.7, 0.35)
_RELIABLE_RATE = (7.0, 0.5)
_FALLEN = (0.8, 1.7)
# The chance that stored counts no longer describe the base.
_STALE = 0.02

# The falls that a proof bets on: the share of the stake, the rate before, and the rate after.
_FALLS = ((0.35, 0.99, 0.005), (0.25, 0.96, 0.2), (0.3, 0.98, 0.45), (0.1, 0.7, 0.1))
# The bets of a suite-wide test: the share of disagreeing pairs in which the change fails.
_WORSE_SHARES = (0.6, 0.67, 0.75, 0.85, 0.97)

_MOST = 600.0  # the largest exponent used, well within a float


def _log_chance(prior: tuple[float, float], *scores: PassCount) -> float:
    """Return the log probability of these outcomes, if they share a rate drawn from `prior`."""
    a, b = prior
    passes = sum(score[0] for score in scores)
    trials = sum(score[1] for score in scores)
    after = lgamma(a + passes) + lgamma(b + trials - passes) - lgamma(a + b + trials)
    return after - lgamma(a) - lgamma(b) + lgamma(a + b)


def _log_likelihood(rate: float, score: PassCount) -> float:
    passes, trials = score
    failures = trials - passes
    return (passes * log(rate) if passes else 0) + (failures * log(1 - rate) if failures else 0)


def _log_sum(terms: Iterable[float]) -> float:
    listed = list(terms)
    top = max(listed)
    return top + log(sum(exp(term - top) for term in listed))


def _ratio(log_for: float, log_against: float) -> float:
    return exp(min(log_for - log_against, _MOST))


@lru_cache(maxsize=1 << 16)
def odds_of_fall(stored: PassCount, base: PassCount, change: PassCount) -> float:
    """Return the Bayes factor of "it was reliable and fell" against "nothing changed"."""

    def with_stored(prior: tuple[float, float], *fresh: PassCount) -> float:
        current = log(1 - _STALE) + _log_chance(prior, stored, *fresh)
        stale = log(_STALE) + _log_chance(_ANY, stored) + _log_chance(prior, *fresh)
        return _log_sum((current, stale))

    fell = with_stored(_RELIABLE_RATE, base) + _log_chance(_FALLEN, change)
    return _ratio(fell, with_stored(_ANY, base, change))


def _log_fall(before: PassCount, after: PassCount) -> list[float]:
    return [
        log(stake) + _log_likelihood(high, before) + _log_likelihood(low, after)
        for stake, high, low in _FALLS
    ]


@lru_cache(maxsize=1 << 16)
def proof_from_pairs(base_passes: int, change_passes: int, pairs: int) -> float:
    """Return the e-value that the change is worse than the base, from pairs of fresh trials.

    Every bet is weighed against the rate midway between its two. For one pair the expected ratio
    is then a product of two numbers that add up to 2, which is at most 1 at any common pass rate.
    """
    both = (base_passes + change_passes, 2 * pairs)
    falls = _log_fall((base_passes, pairs), (change_passes, pairs))
    midways = (_log_likelihood((high + low) / 2, both) for _, high, low in _FALLS)
    return _ratio(_log_sum(fall - mid for fall, mid in zip(falls, midways, strict=True)), 0)


@lru_cache(maxsize=1 << 16)
def proof_from_counts(before: PassCount, after: PassCount) -> float:
    """Return the e-value that the pass rate fell, from two samples of any size.

    The bets are weighed against the one rate that fits both samples best, so lucky stored counts
    are allowed for.
    """
    if after[0] * before[1] >= before[0] * after[1]:
        return 0
    both = (before[0] + after[0], before[1] + after[1])
    return _ratio(_log_sum(_log_fall(before, after)), _log_likelihood(both[0] / both[1], both))


@lru_cache(maxsize=1 << 16)
def chance_of_fall(before: PassCount, after: PassCount) -> float:
    """Return the chance of so few passes `after` if the rate is unchanged (Fisher's exact test)."""
    passes = before[0] + after[0]
    ways = (
        comb(after[1], late) * comb(before[1], passes - late)
        for late in range(max(0, passes - before[1]), after[0] + 1)
    )
    return sum(ways) / comb(before[1] + after[1], passes)


def proof_from_disagreements(worse: int, better: int) -> float:
    """Return the e-value that a set got worse, from the pairs in which only one side passed."""
    bets = (worse * log(2 * share) + better * log(2 - 2 * share) for share in _WORSE_SHARES)
    return _ratio(_log_sum(bets), log(len(_WORSE_SHARES)))


def proof_from_tables(tables: dict[tuple[PassCount, PassCount], int]) -> float:
    """Return the proof that a set got worse, from how many cases had each (before, after).

    It is valid for one look only. If nothing changed, a case's passes fall among its trials at
    random. This is the reciprocal of Chernoff's bound on the chance that so few of them fall after.
    """

    def log_bound(tilt: float) -> float:
        total = 0.0
        for ((old, olds), (new, news)), cases in tables.items():
            passes = old + new
            ways = (
                log(comb(news, late) * comb(olds, passes - late)) + tilt * (new - late)
                for late in range(max(0, passes - olds), min(news, passes) + 1)
            )
            total += cases * (_log_sum(ways) - log(comb(olds + news, passes)))
        return total

    return _ratio(0, min(log_bound(0.05 * 1.4**step) for step in range(16)))


def fit_rates(scores: dict[PassCount, int]) -> tuple[float, float]:
    """Return the Beta distribution of pass rates that best explains these counts of cases."""
    sizes = [0.01 * 1.5**step for step in range(20)]

    def fit(prior: tuple[float, float]) -> float:
        return sum(cases * _log_chance(prior, score) for score, cases in scores.items())

    return max(((a, b) for a in sizes for b in sizes), key=fit)
