"""Broad slips, which no single case proves: over the whole suite, and over the held-out set.

They are confirmed against the agent that set each bar, so that small losses cannot add up.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from math import ceil, sqrt

from gate.records.evidence import Side
from gate.records.result import Finding
from gate.verdict.blame import can_be_believed
from gate.verdict.ledger import Ask, Inquiry, Ledger, measured_pairs, score_of
from gate.verdict.odds import NOTHING, Score, proof_from_disagreements, proof_from_tables

_HOLDOUT_SHARE = 0.3
# Standard errors below the stored counts: to run every case again, and then to start on pairs. The
# first is half of what a loss of ten points would show in this suite, within these bounds.
_WORTH_A_LOOK = (1.05, 1.9)
_WORTH_PROVING = 1.5
_HOPELESS = 0.18  # the proof below which a slip is given up
_MOST_ROUNDS = 10
_FEWEST_PAIRS = 20  # in a round
_TRIALS_ALONE = 5


def find_slips(ledger: Ledger, allowance: float) -> Iterator[Finding]:
    cases = [
        one
        for one in ledger.inquiries
        if one.state == "cleared"
        and not (one.blame or one.case.accepted or one.change.violations)
        and (one.stored != NOTHING or one.base_runs)
    ]
    held = [one for one in cases if one.case.set == "holdout"]
    share = _HOLDOUT_SHARE if 0 < len(held) < len(cases) else 0
    for subject, members, part in (("suite", cases, 1 - share), ("holdout", held, share)):
        if part and members and _looks_lower(ledger, members, members is held):
            finding = _confirm(ledger, subject, members, allowance * part)
            if finding:
                yield finding


def _looks_lower(ledger: Ledger, cases: list[Inquiry], part: bool) -> bool:
    known = [one for one in cases if one.stored != NOTHING]
    if len(known) * 2 < len(cases):
        return sum(one.change.passes < one.change.trials for one in cases) >= 3
    # Later trials were run because of how earlier ones went, so they would bias a sum.
    scores = {one: score_of(one.case.change[: one.planned]) for one in known}
    spread = sum(k * (n - k) / max(1, n * (n - 1)) for k, n in (one.stored for one in known))
    low, high = _WORTH_A_LOOK
    needed = high if part else min(max(0.045 * len(known) / sqrt(spread + 0.01), low), high)
    if _deficit(scores) < needed:
        return False
    for one, batch in zip(known, ledger.take([(one, "change", 1) for one in known]), strict=True):
        passes, trials = score_of(batch)
        scores[one] = (scores[one][0] + passes, scores[one][1] + trials)
    return _deficit(scores) >= max(needed + 0.4, _WORTH_PROVING)


def _deficit(scores: dict[Inquiry, Score]) -> float:
    """By how many standard errors the cases fall short of their own stored counts."""
    terms = [_surprise(one.stored, score) for one, score in scores.items()]
    return sum(terms) / sqrt(sum(term * term for term in terms) or 1)


@lru_cache(maxsize=1 << 12)
def _surprise(stored: Score, now: Score) -> float:
    """Positive for failures, negative for passes, and on average 0 at any unchanged pass rate.

    Each new trial is set among the stored ones. It weighs more where failures are rare.
    """
    (passes, trials), rate = stored, now[0] / now[1]
    failed = passes / sqrt(trials + 1 - passes)
    return ((1 - rate) * failed - rate * sqrt(trials - passes)) / sqrt(trials + 1)


def _reference(one: Inquiry) -> Side | None:
    if one.case.anchor_runs == "apart":
        return "anchor"
    return "base" if one.base_runs else None


def _confirm(ledger: Ledger, subject: str, cases: list[Inquiry], allowed: float) -> Finding | None:
    """On fresh pairs where an earlier agent runs properly, and on stored counts for the rest."""
    each = allowed / len(cases)
    paired = {one: side for one in cases if (side := _reference(one))}
    fall = _against_agents(ledger, paired, each * len(paired)) if paired else None
    source = "the agent that set the bar" if any(one.case.stored for one in paired) else "the base"
    if fall is None and not ledger.cut:
        broken = _broken(ledger, paired)
        alone = [
            one for one in cases if (one not in paired or one in broken) and one.stored != NOTHING
        ]
        fall = _against_counts(ledger, alone, each * len(alone)) if alone else None
        source = "the baseline"
    name = "The held-out set" if subject == "holdout" else "The suite"
    if fall:
        (old, olds), (new, news) = fall
        message = (
            f"{name} slipped from {old / olds:.0%} ({old}/{olds}) for {source} "
            f"to {new / news:.0%} ({new}/{news}), though no single case proves it."
        )
        return Finding(kind="slip", subject=subject, blocks=True, message=message)
    if ledger.cut:
        message = f"{name} may have slipped, and its retests were cut short."
        return Finding(kind="unsettled", subject=subject, blocks=True, message=message)
    if any(one.change.read > 2 * one.change.trials for one in cases):
        message = f"{name} may have slipped, and its retests ended in errors."
        return Finding(kind="error", subject=subject, blocks=True, message=message)
    return None


def _broken(ledger: Ledger, paired: dict[Inquiry, Side]) -> set[Inquiry]:
    """The cases of each earlier agent that passed nothing, and cannot be believed."""
    agents: dict[tuple[Side, str | None], list[Inquiry]] = {}
    for one, side in paired.items():
        commit = one.case.stored.anchor if side == "anchor" and one.case.stored else None
        agents.setdefault((side, commit), []).append(one)
    broken: set[Inquiry] = set()
    for (side, _), cases in agents.items():
        passes = sum(one.tally(side).passes / max(1, one.tally(side).trials) for one in cases)
        worst = min(cases, key=lambda one: one.tally(side).passes)
        low = 2 * passes < sum(one.change.passes / one.change.trials for one in cases)
        if low and not can_be_believed(ledger, worst, side):
            broken.update(cases)
            ledger.note(
                "An earlier commit's agent did not run properly, so the suite as a whole was "
                "compared with the stored counts."
            )
    return broken


def _against_agents(
    ledger: Ledger, cases: dict[Inquiry, Side], allowed: float
) -> tuple[Score, Score] | None:
    count = ceil(_FEWEST_PAIRS / len(cases))
    asks: list[Ask] = []
    for one, side in cases.items():
        asks += [(one, side, count), (one, "change", count)]
    seen: Counter[tuple[bool, bool]] = Counter()
    for _ in range(_MOST_ROUNDS):
        taken = ledger.take(asks)
        for earlier, change in zip(taken[::2], taken[1::2], strict=True):
            for old, new in measured_pairs(earlier, change):
                seen[old.outcome == "pass", new.outcome == "pass"] += 1
        both, worse, better = seen[True, True], seen[True, False], seen[False, True]
        proof = proof_from_disagreements(worse, better)
        if proof * allowed >= 1:
            return (both + worse, seen.total()), (both + better, seen.total())
        if proof < _HOPELESS or not worse or ledger.cut:
            break
    return None


def _against_counts(
    ledger: Ledger, cases: list[Inquiry], allowed: float
) -> tuple[Score, Score] | None:
    count = max(_TRIALS_ALONE, ceil(2 * _FEWEST_PAIRS / len(cases)))
    scores = [score_of(batch) for batch in ledger.take([(one, "change", count) for one in cases])]
    tables = [(one.stored, score) for one, score in zip(cases, scores, strict=True) if score[1]]
    if not tables or proof_from_tables(Counter(tables)) * allowed < 1:
        return None
    before, after = (
        (sum(score[0] for score in side), sum(score[1] for score in side))
        for side in zip(*tables, strict=True)
    )
    return before, after
