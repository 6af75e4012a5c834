"""Errors as evidence: finding those that the change has and the base does not."""

from collections.abc import Iterator, Sequence
from math import ceil

from gate.records.evidence import Observation
from gate.records.result import Finding
from gate.verdict.cursor import CaseProgress, EvidenceCursor, WantedTrials
from gate.verdict.e_values import proof_from_disagreements

_MOST_CASES = 8
_PAIRS_PER_CASE = 2  # for a case that could not be measured at all
_PAIRS_PER_ROUND = 8
_MOST_ROUNDS = 6

_Pair = tuple[Observation, Observation]


def compare_errors(cursor: EvidenceCursor, allowance: float) -> Iterator[Finding]:
    """Run the base beside the change where the change met errors, to see whose they are."""
    with_errors = [case for case in cursor.cases if case.change.errors and case.base_runs]
    _compare_unknown([c for c in cursor.cases if c.change.unknown and c.base_runs], cursor)
    unmeasured = [case for case in with_errors if case.state == "error" and not case.change.unknown]
    _compare_unmeasured(unmeasured, cursor)
    retried = [case for case in with_errors if case.state == "cleared" and not case.change.unknown]
    retried.sort(key=lambda case: -case.change.errors)
    if retried and (finding := _compare_retried(retried[:_MOST_CASES], cursor, allowance)):
        yield finding


def _compare_unknown(cases: Sequence[CaseProgress], cursor: EvidenceCursor) -> None:
    """Mark the cases with an unknown must-not, if it is known in every trial of the base."""
    cursor.take([(case, "base", _PAIRS_PER_CASE) for case in cases])
    for case in cases:
        case.errors_only_with_change = case.base.trials > 0 and not case.base.unknown


def _compare_unmeasured(cases: Sequence[CaseProgress], cursor: EvidenceCursor) -> None:
    """Mark the cases on which the change keeps ending in errors while the base answers."""
    sample = cases[:: max(1, len(cases) // _MOST_CASES)][:_MOST_CASES]
    for case, pairs in zip(sample, _run_pairs(cursor, sample, _PAIRS_PER_CASE), strict=True):
        case.errors_only_with_change = bool(pairs) and all(
            base.outcome != "error" and change.outcome == "error" for base, change in pairs
        )
    if all(case.errors_only_with_change for case in sample):
        for case in cases:
            case.errors_only_with_change = True


def _compare_retried(
    cases: Sequence[CaseProgress], cursor: EvidenceCursor, allowance: float
) -> Finding | None:
    """Return a finding if fresh pairs prove that the change needs more retries than the base."""
    pairs: list[tuple[bool, bool]] = []
    for _ in range(_MOST_ROUNDS):
        batches = _run_pairs(cursor, cases, ceil(_PAIRS_PER_ROUND / len(cases)))
        pairs += [(b.errors > 0, c.errors > 0) for batch in batches for b, c in batch]
        worse, better = pairs.count((False, True)), pairs.count((True, False))
        proof = proof_from_disagreements(worse, better)
        if proof * allowance >= 1:
            base, change = map(sum, zip(*pairs, strict=True))
            message = (
                f"With this change {change} of {len(pairs)} trials met an error and had to be "
                f"retried, against {base} on the base."
            )
            return Finding(
                kind="error", subject="agent", blocks=True, message=message, only_with_change=True
            )
        if worse <= better or cursor.cut_short:
            break
    return None


def _run_pairs(
    cursor: EvidenceCursor, cases: Sequence[CaseProgress], count: int
) -> list[list[_Pair]]:
    """Return `count` fresh trials of the base and the change, side by side, for each case."""
    wanted: list[WantedTrials] = []
    for case in cases:
        wanted += [(case, "base", count), (case, "change", count)]
    taken = cursor.take(wanted)
    sides = zip(taken[::2], taken[1::2], strict=True)
    return [list(zip(base, change, strict=False)) for base, change in sides]
