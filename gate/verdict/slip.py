"""Broad slips, which no single case proves: over the whole suite, and over the held-out set.

They are confirmed against the agent that set each bar, so that small losses cannot add up.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import ceil, sqrt
from statistics import fmean

from gate.records.evidence import Observation, Side
from gate.records.result import Finding, FindingKind
from gate.verdict.blame import SUNK, agent_of, can_be_believed
from gate.verdict.cursor import FALLBACK, Ask, EvidenceCursor, Inquiry, measured_pairs, score_of
from gate.verdict.odds import NOTHING, Score, proof_from_disagreements, proof_from_tables

_HOLDOUT_SHARE = 0.3
# The standard errors below the stored counts at which every case is run again: about half of what a
# loss of ten points would show in this suite, within these bounds.
_WORTH_A_LOOK = (1.0, 1.9)
_THEN = 0.4  # how many more it must show after that, for pairs to be run
_HOPELESS = 0.15  # the proof below which a slip is given up
_MOST_ROUNDS = 10
_FEWEST_PAIRS = 20  # in a round
_TRIALS_ALONE = 5


def find_slips(cursor: EvidenceCursor, allowance: float) -> Iterator[Finding]:
    cases = [
        one
        for one in cursor.inquiries
        if one.state == "cleared"
        and not (one.blame or one.case.accepted or one.change.violations)
        and (one.stored != NOTHING or one.base_runs)
    ]
    held = [one for one in cases if one.case.set == "holdout"]
    share = _HOLDOUT_SHARE if 0 < len(held) < len(cases) else 0
    for subject, members, part in (("suite", cases, 1 - share), ("holdout", held, share)):
        if part and members and (found := _Survey(cursor, subject, members).run(allowance * part)):
            yield found


class _Ended(Exception):
    """A survey cannot go on. With no finding, that is because the verdict has turned red."""

    def __init__(self, finding: Finding | None) -> None:
        self.finding = finding


class _Survey:
    """One set of cases, taken together."""

    def __init__(self, cursor: EvidenceCursor, subject: str, cases: list[Inquiry]) -> None:
        self._cursor, self._subject, self._cases = cursor, subject, cases
        # Only trials that were run whatever the others showed: retests would bias a sum.
        self._scores = {
            one: score_of(one.case.change[: min(one.planned, one.change.read)])
            for one in cases
            if one.stored != NOTHING
        }

    def run(self, allowance: float) -> Finding | None:
        try:
            return self._confirm(allowance) if self._looks_lower() else None
        except _Ended as ended:
            return ended.finding

    def _finding(self, kind: FindingKind, words: str) -> Finding:
        name = "The held-out set" if self._subject == "holdout" else "The suite"
        blocks = kind not in ("drift", "broken-on-base")
        return Finding(kind=kind, subject=self._subject, blocks=blocks, message=f"{name} {words}.")

    def _take(self, asks: list[Ask]) -> list[list[Observation]]:
        taken = self._cursor.take(asks)
        asked = measured = 0
        for (one, side, count), batch in zip(asks, taken, strict=True):
            if side == "change":
                score = score_of(batch)
                asked, measured = asked + count, measured + score[1]
                if one in self._scores:
                    self._scores[one] = _total([self._scores[one], score])
        if any(map(self._cursor.blocks, self._cases)):
            raise _Ended(None)
        if self._cursor.cut:
            why = f"its retests were cut short: {self._cursor.evidence.stopped}"
            raise _Ended(self._finding("unsettled", f"may have slipped, and {why}"))
        if 2 * measured < asked:
            raise _Ended(
                self._finding("error", "may have slipped, and its retests ended in errors")
            )
        return taken

    def _looks_lower(self) -> bool:
        known = self._scores
        if len(known) * 2 < len(self._cases):
            return sum(one.change.passes < one.change.trials for one in self._cases) >= 3
        low, needed = _WORTH_A_LOOK
        if self._subject == "suite":
            spread = sum(k * (n - k) / max(1, n * (n - 1)) for k, n in (o.stored for o in known))
            needed = min(max(0.045 * len(known) / sqrt(spread + 0.01), low), needed)
        if _deficit(known) < needed:
            return False
        self._take([(one, "change", 1) for one in known])
        return _deficit(known) >= needed + _THEN

    def _confirm(self, allowance: float) -> Finding | None:
        """On fresh pairs where an earlier agent runs properly, and else on the stored counts."""
        paired = {one: side for one in self._cases if (side := _reference(one))}
        for_pairs = allowance * len(paired) / len(self._cases)
        if paired and (found := self._against_agents(paired, for_pairs)):
            return found
        if not self._can_believe(paired):
            self._cursor.note(
                "An earlier commit's agent did not run properly, so the cases as a whole were "
                "compared with the stored counts, which cannot tell drift from a regression."
            )
            return self._against_counts(list(self._scores), allowance - for_pairs * (1 - FALLBACK))
        alone = [one for one in self._scores if one not in paired]
        return self._against_counts(alone, allowance - for_pairs) or self._sunk(paired)

    def _against_agents(self, cases: dict[Inquiry, Side], allowance: float) -> Finding | None:
        count = ceil(_FEWEST_PAIRS / len(cases))
        asks: list[Ask] = []
        for one, side in cases.items():
            asks += [(one, side, count), (one, "change", count)]
        seen: Counter[tuple[bool, bool]] = Counter()
        for _ in range(_MOST_ROUNDS):
            taken = self._take(asks)
            for earlier, change in zip(taken[::2], taken[1::2], strict=True):
                for old, new in measured_pairs(earlier, change):
                    seen[old.outcome == "pass", new.outcome == "pass"] += 1
            both, worse, better = seen[True, True], seen[True, False], seen[False, True]
            proof = proof_from_disagreements(worse, better)
            if proof * allowance >= 1:
                where = "at the commits that set the bars" if "anchor" in cases.values() else None
                before, after = (both + worse, seen.total()), (both + better, seen.total())
                return self._slip(before, where or "on the base", after)
            if proof < _HOPELESS or not worse:
                break
        return None

    def _can_believe(self, paired: dict[Inquiry, Side]) -> bool:
        """An earlier agent that does far worse than the change may only be running badly."""
        agents: dict[tuple[Side, str | None], list[Inquiry]] = {}
        for one, side in paired.items():
            agents.setdefault(agent_of(one, side), []).append(one)
        for (side, _), cases in agents.items():
            theirs = {one: one.tally(side).passes / max(1, one.tally(side).trials) for one in cases}
            ours = sum(one.change.passes / one.change.trials for one in cases)
            worst = min(cases, key=theirs.__getitem__)
            if 2 * sum(theirs.values()) < ours and not can_be_believed(self._cursor, worst, side):
                return False
        return True

    def _against_counts(self, cases: list[Inquiry], allowance: float) -> Finding | None:
        if not cases:
            return None
        count = max(_TRIALS_ALONE, ceil(2 * _FEWEST_PAIRS / len(cases)))
        taken = self._take([(one, "change", count) for one in cases])
        tables = [(one.stored, score_of(batch)) for one, batch in zip(cases, taken, strict=True)]
        if proof_from_tables(Counter(tables)) * allowance < 1:
            return None
        before, after = map(_total, zip(*tables, strict=True))
        return self._slip(before, "in the baseline", after)

    def _slip(self, before: Score, where: str, after: Score) -> Finding:
        figures = f"from {_shown(before)} {where} to {_shown(after)} with this change"
        return self._finding("slip", f"slipped {figures}, though no single case proves it")

    def _sunk(self, paired: dict[Inquiry, Side]) -> Finding | None:
        """The earlier agents do no better. If all are below the bars, say so."""
        tables = [(one.stored, score) for one, score in self._scores.items() if one in paired]
        if not tables or proof_from_tables(Counter(tables)) < SUNK:
            return None
        before, after = (fmean(k / n for k, n in side) for side in zip(*tables, strict=True))
        fell = f"fell from {before:.0%} in the baseline to {after:.0%}"
        if any(one.case.anchor_runs == "no" for one in paired if one in self._scores):
            return self._finding("broken-on-base", f"{fell}, but the base does no better")
        return self._finding("drift", f"{fell}, but the agent that set the bars now does no better")


def _total(scores: Iterable[Score]) -> Score:
    passes, trials = zip(*scores, strict=True)
    return sum(passes), sum(trials)


def _shown(score: Score) -> str:
    return f"{score[0] / score[1]:.0%} ({score[0]}/{score[1]})"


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
