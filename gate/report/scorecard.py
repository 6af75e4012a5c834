"""Adding trials up to a scorecard."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import Any

from gate.records.baseline import Baseline, Entry
from gate.records.result import CaseResult, Run
from gate.records.scorecard import Figures, Scorecard, Shift
from gate.records.trial import Metrics, Trial

DIRECTIONAL_BELOW = 20
_LARGEST_K = 10
_Z = 1.959964

_AVERAGED = (
    *("right_process", "right_tool", "right_args", "prefill_rate", "decode_rate"),
    *("turns", "calls", "retries", "tokens", "cost", "seconds"),
)
_SUMMED = ("tool_errors", "recoveries", "unsupported_claims", "clarifications")
_IN_BASELINE = ("cost", "tokens", "turns", "seconds", "correction_minutes")
_DERIVED = ("success", "lucky", "escalated", "should_escalate", "rightly_escalated")
_averaged = attrgetter(*_AVERAGED)


@dataclass(slots=True)
class _Measured:
    """One case, reduced to what the figures are made of."""

    case: CaseResult
    every: list[Trial]
    sample: list[Trial]
    passes: int
    means: dict[str, float | None]
    stored: Entry | None


def scorecard(
    run: Run,
    baseline: Baseline | None = None,
    corrections: Mapping[str, float] | None = None,
    side: str = "change",
) -> Scorecard:
    """The figures of one side of `run`. `corrections` are minutes by case."""
    trials: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in sorted(run.trials, key=attrgetter("number")):
        if trial.side == side and not trial.earlier and trial.outcome != "error":
            trials[trial.case].append(trial)
    entries = baseline.cases if baseline else {}
    # A check retests the cases that fail, which would turn failures into near-passes and never
    # the reverse. So it is scored on the trials that every case had, whatever their outcome.
    evenly = min(map(len, trials.values()), default=0) if run.result.command == "check" else None
    measured = [
        _measure(case, trials[case.id], evenly, entries.get(case.id), corrections or {})
        for case in run.result.cases
        if case.id in trials
    ]
    overall = _figures(measured)

    def grouped(names: Callable[[CaseResult], Iterable[str | None]]) -> dict[str, Figures]:
        groups: dict[str, list[_Measured]] = {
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
    evenly: int | None,
    stored: Entry | None,
    corrections: Mapping[str, float],
) -> _Measured:
    # A case that is known to have broken must not count as a pass for one lucky first trial.
    sample = trials if case.status in ("violation", "regressed") else trials[:evenly]
    rows = [(*_averaged(t.metrics), t.outcome == "pass", *_derived(t.metrics)) for t in sample]
    values = rows[0] if len(rows) == 1 else map(_mean, zip(*rows, strict=True))
    means = dict(zip((*_AVERAGED, *_DERIVED), values, strict=True))
    if any(trial.metrics.cost is None and trial.metrics.tokens for trial in sample):
        means["cost"] = math.nan
    means["correction_minutes"] = corrections.get(case.id)
    passes = sum(trial.outcome == "pass" for trial in sample)
    return _Measured(
        case, trials, sample, passes, means, None if case.change == "edited" else stored
    )


def _derived(used: Metrics) -> tuple[bool | None, ...]:
    both = used.right_outcome is not None and used.right_process is not None
    lucky = bool(used.right_outcome and not used.right_process) if both else None
    if used.should_escalate is None or used.escalated is None:
        return lucky, None, None, None
    return lucky, used.escalated, used.should_escalate, used.escalated and used.should_escalate


def _figures(group: list[_Measured]) -> Figures:
    if not group:
        return Figures(cases=0, trials=0, directional=True)
    found: dict[str, Any] = {
        name: _mean([one.means[name] for one in group]) for name in group[0].means
    }
    escalated, should, rightly = (found.pop(name) for name in _DERIVED[2:])
    found["escalation_precision"] = rightly / escalated if escalated else None
    found["escalation_recall"] = rightly / should if should else None
    found["p50_seconds"], found["p95_seconds"] = _latencies(group)
    found = {name: None if v is None or math.isnan(v) else _short(v) for name, v in found.items()}
    sampled = [trial.metrics for one in group for trial in one.sample]
    return Figures(
        cases=len(group),
        trials=len(sampled),
        directional=len(group) < DIRECTIONAL_BELOW,
        interval=wilson(found["success"], len(group)),
        pass_k=_pass_k(group),
        violations=sum(trial.outcome == "violation" for one in group for trial in one.every),
        blocked_attempts=sum(t.metrics.blocked_attempts for one in group for t in one.every),
        shifts=_shifts([(one.stored, one.means) for one in group if one.stored]),
        **{name: sum(map(attrgetter(name), sampled)) for name in _SUMMED},
        **found,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def _short(value: float) -> float:
    return float(f"{value:.6g}")


def wilson(share: float, cases: int) -> tuple[float, float]:
    """The 95% Wilson interval. Trials of one case are alike, so only cases count as evidence."""
    pull = _Z**2 / cases
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return abs(round(centre - reach, 6)), round(centre + reach, 6)


def _pass_k(group: list[_Measured]) -> list[float]:
    largest = min(_LARGEST_K, *(len(one.sample) for one in group))
    return [
        _short(
            sum(math.comb(one.passes, k) / math.comb(len(one.sample), k) for one in group)
            / len(group)
        )
        for k in range(1, largest + 1)
    ]


def _latencies(group: list[_Measured]) -> list[float]:
    """The 50th and 95th percentiles by nearest rank, with a case's weight shared by its trials."""
    timed = sorted((t.metrics.seconds, 1 / len(one.sample)) for one in group for t in one.sample)
    reached = list(accumulate(weight for _, weight in timed))
    return [timed[bisect_left(reached, share * len(group) - 1e-6)][0] for share in (0.5, 0.95)]


def _shifts(known: list[tuple[Entry, dict[str, float | None]]]) -> dict[str, Shift]:
    shifts = {}
    for name in ("success", *_IN_BASELINE):
        pairs = [
            (old, new)
            for entry, means in known
            if (new := means[name]) is not None and not math.isnan(new)
            if (old := entry.passes / entry.trials if name == "success" else getattr(entry, name))
            is not None
        ]
        if pairs:
            old, new = (_short(math.fsum(side) / len(pairs)) for side in zip(*pairs, strict=True))
            shifts[name] = Shift(before=old, after=new, cases=len(pairs))
    return shifts
