"""Choosing the version of the agent whose trial will tell most about the cause."""

from collections.abc import Iterator, Mapping, Sequence
from math import log2, prod

from gate.verdict.suspects import Cause, Rates, SearchTrial, Suspects, Version

_VOID_TRIALS = 2  # in a row, after which a version is given up; twice that if it has worked
_ALREADY_BUILT = 1.1  # a version that has been built is preferred, unless another is much better
_LEAST_BITS = 0.002


class UsableVersions:
    """Which versions are likely to run, judged by those that did and those that gave no evidence.

    One that does not run is taken to revert a part which a part that it keeps depends on.
    """

    def __init__(self, parts: int, trials: Sequence[SearchTrial]) -> None:
        worked = dict.fromkeys(trial.version for trial in trials if trial.good is not None)
        void: dict[Version, int] = {}
        for trial in trials:
            void[trial.version] = void.get(trial.version, 0) + 1 if trial.good is None else 0
        self.failed = [v for v in void if void[v] >= _VOID_TRIALS * (2 if v in worked else 1)]
        self.working = [version for version in worked if version not in self.failed]
        every = frozenset(range(parts))
        self._doubts = [
            {
                part: (every - version).intersection(*(w for w in self.working if part in w))
                for part in version
            }
            for version in self.failed
        ]
        """For each failed version, the parts that may depend on each part that it reverts."""

    def chance(self, version: Version) -> float:
        if version in self.working or version in self.failed:
            return float(version in self.working)
        return prod(
            1 - sum(len(doubt[part] - version) for part in version & doubt.keys()) / pairs
            for doubt in self._doubts
            if (pairs := sum(map(len, doubt.values())))
        )


def most_informative(suspects: Suspects, rates: Rates, usable: UsableVersions) -> Version | None:
    """Return the version that best tells the causes apart, or None if no version can."""
    parts = len(suspects.guilt)
    chances = _RevertedChances(parts, suspects.causes)
    candidates = {version: chances.of(version) for version in (*usable.working, frozenset())}
    for order in chances.orders():
        candidates |= chances.along(order)
    if usable.failed:
        near = (version ^ {part} for version in usable.working for part in range(parts))
        candidates |= {version: chances.of(version) for version in near}

    def worth(version: Version) -> float:
        good = candidates[version] + suspects.false_red
        bits = _information(good, *rates) * usable.chance(version)
        return bits * (_ALREADY_BUILT if version in usable.working else 1)

    best = max(candidates, key=worth)
    return best if worth(best) >= _LEAST_BITS else None


class _RevertedChances:
    """The chance that a version reverts the cause: a sum over its parts and its pairs of parts."""

    def __init__(self, parts: int, causes: Mapping[Cause, float]) -> None:
        self._single, self._guilt = [0.0] * parts, [0.0] * parts
        self._pair = [[0.0] * parts for _ in range(parts)]
        for (breaks, members), share in causes.items():
            first, last = members[0], members[-1]
            for part in members:
                self._guilt[part] += share
                self._single[part] += 0 if breaks == "each" else share
            if first != last:
                self._pair[first][last] += share if breaks == "each" else -share
                self._pair[last][first] = self._pair[first][last]

    def of(self, version: Version) -> float:
        return sum(self._single[a] + sum(self._pair[a][b] for b in version) / 2 for a in version)

    def orders(self) -> Iterator[list[int]]:
        """Yield orders in which to revert one part after another."""
        parts = list(range(len(self._guilt)))
        first, *others = sorted(parts, key=lambda part: -round(self._guilt[part], 9))
        # Neighbours come first, since they are the likeliest to depend on each other.
        yield from (parts, parts[::-1], [first, *others], [*others, first], [*others[::-1], first])

    def along(self, order: Sequence[int]) -> dict[Version, float]:
        """Return the chance for each version that reverts the first few of these parts."""
        found, chance = {}, 0.0
        for at, part in enumerate(order):
            chance += self._single[part] + sum(map(self._pair[part].__getitem__, order[:at]))
            found[frozenset(order[: at + 1])] = chance
        return found


def _information(reverted: float, high: float, low: float) -> float:
    """Return the bits that a trial tells about whether its version reverts the cause."""
    mixed = _entropy(reverted * high + (1 - reverted) * low)
    return mixed - reverted * _entropy(high) - (1 - reverted) * _entropy(low)


def _entropy(chance: float) -> float:
    return -sum(each * log2(each) for each in (chance, 1 - chance) if each > 0)
