"""The search for the lines to blame, on simulated changes."""

from dataclasses import dataclass
from random import Random

from gate.records.policy import Budget
from gate.verdict.culprits import search
from gate.verdict.e_values import PassCount, proof_from_pairs
from gate.verdict.suspects import BrokenCase, Cause, Version


@dataclass(frozen=True)
class Change:
    parts: int = 8
    guilty: int = 1
    """How many parts break the case. With none, the red was false and `before` always holds."""
    together: bool = False
    """Whether they break it only together. Otherwise each does."""
    before: float = 0.95
    after: float = 0.1
    violation: bool = False
    known: str = ""
    """Whether the part that broke another case is "right" or "wrong" for this one."""
    dependent: int = 0
    """How many parts cannot be reverted unless one other part is too."""
    budget: int = Budget().culprit_trials


@dataclass(frozen=True)
class SearchFigure:
    right: float
    """The share of searches that named all the guilty parts and no other."""
    innocent: float
    trials: float
    missed: float
    """The share that named nothing, and narrowed the suspects to some that are all innocent."""


def search_figure(change: Change, runs: int) -> SearchFigure:
    random = Random(str(change))
    results = [_search(change, random) for _ in range(runs)]
    return SearchFigure(*(sum(column) / runs for column in zip(*results, strict=True)))


def _search(change: Change, random: Random) -> tuple[bool, bool, int, bool]:
    order = random.sample(range(change.parts), change.parts)
    guilty, spent = set(order[: change.guilty]), []
    needs = [random.sample(order, 2) for _ in range(change.dependent)]

    def trial(version: Version) -> bool | None:
        if any(part in version and other not in version for part, other in needs):
            spent.extend([version] * (version not in spent))  # It is not built a second time.
            return None
        spent.append(version)
        restored = bool(guilty & version) if change.together else guilty <= version
        return random.random() < (change.before if restored else change.after)

    known = {"": (), "right": (order[0],), "wrong": (order[-1],)}[change.known]
    causes = tuple(Cause("alone", (part,)) for part in known)
    case = BrokenCase(change.parts, *_counts_of_red(change, random), change.violation, causes)
    outcome = search(case, lambda each: [*map(trial, each)], lambda: change.budget - len(spent))
    named = set(outcome.cause.parts if outcome.cause else ())
    missed = bool(guilty and outcome.suspects) and guilty.isdisjoint(outcome.suspects)
    return bool(named) and named == guilty, bool(named - guilty), len(spent), missed


def _counts_of_red(change: Change, random: Random) -> tuple[PassCount, PassCount]:
    """Return the base's and the change's counts in a check that turned red.

    A false red gets the counts of a real fall, which mislead the search as much as they can.
    """
    if change.violation:
        trials = random.randint(1, 3)
        more = sum(random.random() < change.after for _ in range(trials - 1))
        return (8, 8), (more, trials)
    rates = (change.before, change.after) if change.guilty else (0.95, 0.1)
    while True:
        base = changed = 0
        for pairs in range(1, 16):
            base += random.random() < rates[0]
            changed += random.random() < rates[1]
            if proof_from_pairs(base, changed, pairs) >= 1000:
                return (base, pairs), (changed, pairs)
