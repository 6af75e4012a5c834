"""Growth of cost, tokens, turns and time against the baseline."""

from collections.abc import Iterator
from math import ceil, sqrt
from statistics import fmean, variance

from gate.records.result import Finding
from gate.verdict.cursor import CaseProgress, EvidenceCursor

# For each measure: its name in a sentence, how a value is shown, and the least rise in a trial's
# mean that is worth reporting where no limit is set.
_MEASURES = {
    "cost": ("Cost", "${:.4g}", 0.0),
    "tokens": ("The number of tokens", "{:,.0f}", 0.0),
    "turns": ("The number of turns", "{:.1f}", 0.0),
    "seconds": ("Time", "{:.2f} s", 1.0),
}
_LARGE = 0.5
_STANDARD_ERRORS = 3.5
_FEWEST_REPEATS = 20  # over all cases, to know how much a measure varies by itself

Samples = dict[CaseProgress, tuple[float, list[float]]]
"""For each case, the stored mean and the change's values."""


def find_growth(cursor: EvidenceCursor, *, retest: bool) -> Iterator[Finding]:
    """Yield a finding for any large growth. It blocks if it exceeds a limit by more than noise."""
    for measure, (name, shown, least) in _MEASURES.items():
        limit: float | None = getattr(cursor.policy.growth, measure)
        samples = _samples(cursor, measure)
        if limit is not None and (unknown := _unknown(cursor, measure, samples)):
            yield unknown
        if not samples:
            continue
        rest = _replayed(cursor, measure)
        over = limit is not None and _excess(samples, rest, limit) > 0
        if over and retest:
            repeats = 1 + ceil(_FEWEST_REPEATS / len(samples))
            cursor.take(
                [(case, "change", max(0, repeats - case.change.trials)) for case in samples]
            )
            samples = _samples(cursor, measure)
        before = fmean(stored for stored, _ in (*samples.values(), *rest))
        after = fmean(fmean(values) for _, values in (*samples.values(), *rest))
        blocks = limit is not None and _excess(samples, rest, limit) > _STANDARD_ERRORS * _noise(
            samples
        )
        large = before > 0 and after >= before * (1 + _LARGE) and after - before >= least
        message = f"{name} per trial grew from {shown.format(before)} to {shown.format(after)}"
        message += f" (+{after / before - 1:.0%})" if before else ""
        size = round(after / before - 1, 4) if before else None
        if blocks:
            message += f", over the limit of +{limit:.0%}."
            yield Finding(kind="growth", subject=measure, blocks=True, message=message, size=size)
        elif over and cursor.cut_short:
            message += ", and the retests that would confirm it were cut short."
            yield Finding(
                kind="unsettled", subject=measure, blocks=True, message=message, size=size
            )
        elif large or (limit is not None and _excess(samples, rest, limit) > 0):
            message += ", which is over the limit but may be noise." if over else "."
            yield Finding(kind="growth", subject=measure, blocks=False, message=message)


def _samples(cursor: EvidenceCursor, measure: str) -> Samples:
    samples: Samples = {}
    for case in cursor.cases:
        stored = getattr(case.evidence.stored, measure, None)
        if stored is not None:
            values = [value for value in _values(case, measure) if value is not None]
            if values:
                samples[case] = (stored, values)
    return samples


def _replayed(cursor: EvidenceCursor, measure: str) -> list[tuple[float, list[float]]]:
    """Return the replayed cases as unchanged, since a limit applies to the whole suite's mean."""
    stored = (getattr(case, measure) for case in cursor.evidence.replayed)
    return [(mean, [mean]) for mean in stored if mean is not None]


def _values(case: CaseProgress, measure: str) -> list[float | None]:
    read = case.evidence.change[: case.change.read]
    return [getattr(seen, measure) for seen in read if seen.outcome != "error" and not seen.crashed]


def _unknown(cursor: EvidenceCursor, measure: str, samples: Samples) -> Finding | None:
    """Return an error if a limit applies to a measure that is unknown."""
    if any(None in _values(case, measure) and case.change.passes for case in cursor.cases):
        return Finding(
            kind="error",
            subject=measure,
            blocks=True,
            message="Growth of cost is limited, but the agent's cost is unpriced.",
            help="Give the model's price under `prices`.",
        )
    if measure in ("cost", "tokens") and _stopped_reporting(samples):
        return Finding(
            kind="error",
            subject=measure,
            blocks=True,
            message=f"Growth of {measure} is limited, but the agent no longer reports its usage.",
            help="Have the agent report its usage again.",
        )
    if not samples:
        cursor.note(f"The limit on growth of {measure} awaits a baseline that records it.")
    return None


def _stopped_reporting(samples: Samples) -> bool:
    """Return whether the baseline has figures, and no trial reported a token or a cost."""
    trials = (seen for case in samples for seen in case.evidence.change[: case.change.read])
    return any(stored for stored, _ in samples.values()) and not any(
        seen.tokens or seen.cost for seen in trials
    )


def _excess(samples: Samples, rest: list[tuple[float, list[float]]], limit: float) -> float:
    """Return how far the sum of the cases' means is over the limit, allowing for rounding."""
    every = [*samples.values(), *rest]
    allowed = (1 + limit) * 1.001 * sum(stored for stored, _ in every)
    return sum(fmean(values) for _, values in every) - allowed


def _noise(samples: Samples) -> float:
    """Return the standard error of that sum, assuming stored trials vary as the new ones do."""
    spreads = {case: variance(values) for case, (_, values) in samples.items() if len(values) > 1}
    if not spreads:
        return float("inf")
    usual = fmean(spreads.values())
    return sqrt(
        sum(
            spreads.get(case, usual) * (1 / len(values) + 1 / case.stored[1])
            for case, (_, values) in samples.items()
        )
    )
