"""Grouping and ordering trials, and choosing the one to show."""

from collections import defaultdict
from collections.abc import Iterable
from typing import get_args

from gate.records.trial import CheckResult, Outcome, Trial

_WORST_FIRST = {outcome: place for place, outcome in enumerate(get_args(Outcome))}


def by_case(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    found: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        found[trial.case].append(trial)
    return found


def numbered(trials: Iterable[Trial]) -> list[Trial]:
    """Sort one case's trials into the order in which reports number them."""
    return sorted(trials, key=lambda t: (t.side != "change", t.side, t.earlier, t.number))


def first_to_show(trials: list[Trial]) -> int:
    """Return the index of the trial to show first: the worst one of the agent under test."""
    chosen = worst([trial for trial in trials if trial.side not in ("base", "anchor")] or trials)
    return next((place for place, trial in enumerate(trials) if trial is chosen), 0)


def worst(trials: Iterable[Trial]) -> Trial | None:
    return min(trials, key=lambda t: (_WORST_FIRST[t.outcome], t.earlier, t.number), default=None)


def did_not_finish(trial: Trial) -> bool:
    """Return whether the trial failed by not finishing, which explains any check it missed."""
    return trial.outcome == "fail" and trial.trace.ending != "finished"


def worst_first(trial: Trial) -> list[CheckResult]:
    return sorted(trial.checks, key=lambda check: _WORST_FIRST[check.outcome])


def offending_spans(trial: Trial) -> set[int]:
    """Return the ids of the spans that made the trial fail or violate."""
    broken = (check for check in trial.checks if check.outcome in ("violation", "fail"))
    return {check.span for check in broken if check.span is not None}
