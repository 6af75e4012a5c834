"""Computing a scorecard from a run's trials."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from gate.records.baseline import Baseline, Entry
from gate.records.result import CaseResult, Run
from gate.records.scorecard import Figures, Scorecard, Shift
from gate.records.trial import Trial

DIRECTIONAL_BELOW = 20
_LARGEST_K = 10
_Z = 1.959964

_AVERAGED = (
    *("right_process", "right_tool", "right_args", "prefill_rate", "decode_rate"),
    *("turns", "calls", "retries", "tokens", "cost", "seconds"),
)
_SUMMED = ("tool_errors", "recoveries", "unsupported_claims", "clarifications")
_IN_BASELINE = ("cost", "tokens", "turns", "seconds", "correction_minutes")
_ESCALATION = ("escalated", "should_escalate", "rightly_escalated")
_MEANS = ("success", "lucky", *_ESCALATION, *_AVERAGED, "correction_minutes")
_TOTALS = ("violations", "blocked_attempts", *_SUMMED)
_COST = _MEANS.index("cost")
_averaged, _summed = attrgetter(*_AVERAGED), attrgetter(*_SUMMED)


class _CaseFigures(NamedTuple):
    """One case's figures as rows of numbers, so that a group's are quick to compute by column."""

    case: CaseResult
    stored: Entry | None
    tally: tuple[int, int]
    """Passes and trials."""
    means: list[float | None]
    """In the order of `_MEANS`. The cost is NaN where it is unpriced."""
    totals: tuple[int, ...]
    """In the order of `_TOTALS`."""
    timings: list[tuple[float, float]]
    """Each trial's seconds, and its share of the case's weight."""


def scorecard(
    run: Run,
    baseline: Baseline | None = None,
    corrections: Mapping[str, float] | None = None,
    side: str = "change",
) -> Scorecard:
    """Return the figures of one side of `run`. `corrections` are minutes of correction by case."""
    trials: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in sorted(run.trials, key=attrgetter("number")):
        if trial.side == side and not trial.earlier and trial.outcome != "error":
            trials[trial.case].append(trial)
    entries = baseline.cases if baseline else {}
    # A check retests the cases that fail, which would turn failures into near-passes and never
    # the reverse. So it is scored on the trials that every case had, whatever their outcome.
    common_trials = (
        min(map(len, trials.values()), default=0) if run.result.command == "check" else None
    )
    measured = [
        _measure(case, trials[case.id], common_trials, entries.get(case.id), corrections or {})
        for case in run.result.cases
        if case.id in trials
    ]
    overall = _figures(measured)

    def grouped(names: Callable[[CaseResult], Iterable[str | None]]) -> dict[str, Figures]:
        groups: dict[str, list[_CaseFigures]] = {
            name: [] for case in run.result.cases for name in names(case) if name
        }
        for one in measured:
            for name in filter(None, set(names(one.case))):
                groups[name].append(one)
        return {
            name: overall if len(group) == len(measured) else _figures(group)
            for name, group in sorted(groups.items())
        }

    failed = {trial.case for trial in run.trials if trial.outcome in ("fail", "violation")}
    failed |= {name for name, e in entries.items() if e.ever_failed or e.passes < e.trials}
    return Scorecard(
        overall=overall,
        by_set=dict(reversed(grouped(lambda case: [case.set]).items())),
        by_type=grouped(lambda case: [case.type]),
        by_tag=grouped(attrgetter("tags")),
        never_failed=[one.case.id for one in measured if one.case.id not in failed],
    )


def _measure(
    case: CaseResult,
    trials: list[Trial],
    common_trials: int | None,
    stored: Entry | None,
    corrections: Mapping[str, float],
) -> _CaseFigures:
    # A case that is known to be broken must not count as a pass because its first trial passed.
    sample = trials if case.status in ("violation", "regressed") else trials[:common_trials]
    rows = list(map(_numbers, sample))
    means = rows[0] if len(rows) == 1 else list(map(_mean, zip(*rows, strict=True)))
    means.append(corrections.get(case.id))
    violations = blocked = 0
    for trial in trials:
        violations += trial.outcome == "violation"
        blocked += trial.metrics.blocked_attempts
    sums = [_summed(trial.metrics) for trial in sample]
    return _CaseFigures(
        case,
        None if case.change == "edited" else stored,
        ([trial.outcome for trial in sample].count("pass"), len(sample)),
        means,
        (violations, blocked, *(sums[0] if len(sums) == 1 else map(sum, zip(*sums, strict=True)))),
        [(trial.metrics.seconds, 1 / len(sample)) for trial in sample],
    )


def _numbers(trial: Trial) -> list[float | None]:
    used = trial.metrics
    both = used.right_outcome is not None and used.right_process is not None
    lucky = bool(used.right_outcome and not used.right_process) if both else None
    did, should = used.escalated, used.should_escalate
    escalation = (None,) * 3 if did is None or should is None else (did, should, did and should)
    numbers = [trial.outcome == "pass", lucky, *escalation, *_averaged(used)]
    if used.cost is None and used.tokens:
        numbers[_COST] = math.nan
    return numbers


def _figures(group: list[_CaseFigures]) -> Figures:
    if not group:
        return Figures(cases=0, trials=0, directional=True)
    _, stored, tallies, means, totals, timings = zip(*group, strict=True)
    columns = dict(zip(_MEANS, zip(*means, strict=True), strict=True))
    found: dict[str, Any] = {name: _mean(column) for name, column in columns.items()}
    escalated, should, rightly = map(found.pop, _ESCALATION)
    found["escalation_precision"] = rightly / escalated if escalated else None
    found["escalation_recall"] = rightly / should if should else None
    found["p50_seconds"], found["p95_seconds"] = _latencies(timings)
    found = {name: None if v is None or math.isnan(v) else _rounded(v) for name, v in found.items()}
    found |= zip(_TOTALS, map(sum, zip(*totals, strict=True)), strict=True)
    return Figures(
        cases=len(group),
        trials=sum(map(len, timings)),
        directional=len(group) < DIRECTIONAL_BELOW,
        interval=wilson(found["success"], len(group)),
        pass_k=_pass_k(Counter(tallies)),
        shifts=_shifts(stored, columns) if any(stored) else {},
        **found,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def wilson(share: float, cases: int) -> tuple[float, float]:
    """Return the 95% Wilson interval. It counts cases, since one case's trials are correlated."""
    weight = _Z**2 / cases
    centre = (share + weight / 2) / (1 + weight)
    half_width = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return abs(round(centre - half_width, 6)), round(centre + half_width, 6)


def _pass_k(tallies: Counter[tuple[int, int]]) -> list[float]:
    largest = min(_LARGEST_K, *(trials for _, trials in tallies))
    return [
        _rounded(
            sum(n * math.comb(passes, k) / math.comb(of, k) for (passes, of), n in tallies.items())
            / tallies.total()
        )
        for k in range(1, largest + 1)
    ]


def _latencies(cases: Sequence[list[tuple[float, float]]]) -> list[float]:
    """Return the 50th and 95th percentiles, by nearest rank."""
    timed = sorted(chain.from_iterable(cases), key=itemgetter(0))
    reached = list(accumulate(map(itemgetter(1), timed)))
    return [timed[bisect_left(reached, share * len(cases) - 1e-6)][0] for share in (0.5, 0.95)]


def _shifts(
    stored: Sequence[Entry | None], columns: Mapping[str, Sequence[float | None]]
) -> dict[str, Shift]:
    shifts = {}
    for name in ("success", *_IN_BASELINE):
        pairs = [
            (old, new)
            for entry, new in zip(stored, columns[name], strict=True)
            if entry and new is not None and not math.isnan(new)
            if (old := entry.passes / entry.trials if name == "success" else getattr(entry, name))
            is not None
        ]
        if pairs:
            old, new = (_rounded(sum(side) / len(pairs)) for side in zip(*pairs, strict=True))
            shifts[name] = Shift(before=old, after=new, cases=len(pairs))
    return shifts
