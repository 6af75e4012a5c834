"""Finding a suite-wide regression: many cases are a little worse, and no single one proves it.

The whole suite is tested, and so is the held-out set alone. Each case is compared with the agent
that its baseline entry was measured on, so that small losses over several merges add up.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import ceil, sqrt
from statistics import fmean
from typing import Any

from gate.records.evidence import Observation, Side
from gate.records.result import Finding, FindingKind, PassRates
from gate.verdict.blame import FAR_BELOW, agent_of, runs_properly
from gate.verdict.cursor import (
    FALLBACK,
    CaseProgress,
    EvidenceCursor,
    WantedTrials,
    measured_pairs,
    score_of,
)
from gate.verdict.doubt import SHARED_OR_DRIFT, shared_fault_help
from gate.verdict.e_values import NOTHING, PassCount, proof_from_tables
from gate.verdict.pairs import PairCounts

_HOLDOUT_SHARE = 0.3
# The standard errors below the stored counts at which every case is run again: about half of what a
# loss of ten points would show in this suite, within these bounds.
_RERUN_AT = (1.0, 1.9)
_PAIRS_AT = 0.4  # the further standard errors at which the paired retest starts
_GIVE_UP_BELOW = 0.15  # the proof below which the paired retest is given up
_MOST_ROUNDS = 10
_FEWEST_PAIRS = 20  # in a round
_TRIALS_WITHOUT_BASE = 5
_SHARE_OF_LOSS = 1 / 3
_MOST_PAIRS_WITH_BASE = 1500
_LARGE_FALL = 0.15  # in the pass rate; reported even without proof


def find_suite_regressions(cursor: EvidenceCursor, allowance: float) -> Iterator[Finding]:
    cases = [
        case
        for case in cursor.cases
        if case.state == "cleared"
        and not (case.blame or case.evidence.accepted or case.change.violations)
        and (case.stored != NOTHING or case.base_runs)
    ]
    held = [case for case in cases if case.evidence.set == "holdout"]
    share = _HOLDOUT_SHARE if 0 < len(held) < len(cases) else 0
    for subject, members, part in (("suite", cases, 1 - share), ("holdout", held, share)):
        if (
            part
            and members
            and (found := _SuiteTest(cursor, subject, members).run(allowance * part))
        ):
            yield found


class _TestEnded(Exception):
    """The test cannot go on. `finding` is None if that is because the verdict is already red."""

    def __init__(self, finding: Finding | None) -> None:
        self.finding = finding


class _SuiteTest:
    """Tests whether one set of cases, taken together, got worse."""

    def __init__(self, cursor: EvidenceCursor, subject: str, cases: list[CaseProgress]) -> None:
        self._cursor, self._subject, self._cases = cursor, subject, cases
        # Only trials that were run whatever the others showed: retests would bias a sum.
        self._scores = {
            case: score_of(case.evidence.change[: min(case.planned, case.change.read)])
            for case in cases
            if case.stored != NOTHING
        }

    def run(self, allowance: float) -> Finding | None:
        try:
            return self._confirm(allowance) if self._looks_lower() else None
        except _TestEnded as ended:
            return ended.finding

    def _finding(self, kind: FindingKind, words: str, **fields: Any) -> Finding:
        name = "The held-out set" if self._subject == "holdout" else "The suite"
        name += ", in the cases that the change reaches," if self._cursor.evidence.replayed else ""
        blocks = kind not in ("drift", "broken-on-base")
        message = f"{name} {words}."
        return Finding(kind=kind, subject=self._subject, blocks=blocks, message=message, **fields)

    def _take(self, wanted: list[WantedTrials]) -> list[list[Observation]]:
        taken = self._cursor.take(wanted)
        asked = measured = 0
        for (case, side, count), batch in zip(wanted, taken, strict=True):
            if side == "change":
                score = score_of(batch)
                asked, measured = asked + count, measured + score[1]
                if case in self._scores:
                    self._scores[case] = _total([self._scores[case], score])
        if any(map(self._cursor.blocks, self._cases)):
            raise _TestEnded(None)
        if self._cursor.cut_short:
            why = f"its retests were cut short: {self._cursor.evidence.stopped}"
            raise _TestEnded(self._finding("unsettled", f"may have got worse, and {why}"))
        if 2 * measured < asked:
            raise _TestEnded(
                self._finding("error", "may have got worse, and its retests ended in errors")
            )
        return taken

    def _looks_lower(self) -> bool:
        known = self._scores
        if len(known) * 2 < len(self._cases):
            return sum(case.change.passes < case.change.trials for case in self._cases) >= 3
        low, needed = _RERUN_AT
        if self._subject == "suite":
            spread = sum(
                k * (n - k) / max(1, n * (n - 1)) for k, n in (case.stored for case in known)
            )
            needed = min(max(0.045 * len(known) / sqrt(spread + 0.01), low), needed)
        if _deficit(known) < needed:
            return False
        self._take([(case, "change", 1) for case in known])
        return _deficit(known) >= needed + _PAIRS_AT

    def _confirm(self, allowance: float) -> Finding | None:
        """Test on fresh pairs where an earlier agent runs properly, and else on stored counts."""
        paired = {case: side for case in self._cases if (side := self._reference(case))}
        for_pairs = allowance * len(paired) / len(self._cases)
        if paired and (found := self._against_agents(paired, for_pairs)):
            return found
        if not self._earlier_agents_run_properly(paired):
            self._cursor.note(
                "An earlier commit's agent did not run properly, so the cases as a whole were "
                "compared with the stored counts, which cannot tell drift from a regression."
            )
            return self._against_counts(list(self._scores), allowance - for_pairs * (1 - FALLBACK))
        alone = [case for case in self._scores if case not in paired]
        return self._against_counts(alone, allowance - for_pairs) or self._below_baseline(paired)

    def _reference(self, case: CaseProgress) -> Side | None:
        """Return the side that a case is compared with, or None if no earlier agent can run."""
        if case.evidence.anchor_runs == "apart" and not self._cursor.evidence.loss_accepted:
            return "anchor"
        return "base" if case.base_runs else None

    def _against_agents(self, cases: dict[CaseProgress, Side], allowance: float) -> Finding | None:
        pairs = PairCounts()
        for _ in range(_MOST_ROUNDS):
            self._run_round(cases, pairs)
            if pairs.proof * allowance >= 1:
                if "anchor" not in cases.values():
                    return self._regression(pairs.before, "on the base", pairs.after)
                return self._since_anchors(list(cases), pairs, allowance)
            if pairs.proof < _GIVE_UP_BELOW or not pairs.worse:
                break
        return None

    def _run_round(self, cases: dict[CaseProgress, Side], pairs: PairCounts) -> None:
        count = ceil(_FEWEST_PAIRS / len(cases))
        wanted: list[WantedTrials] = []
        for case, side in cases.items():
            wanted += [(case, side, count), (case, "change", count)]
        taken = self._take(wanted)
        for earlier, change in zip(taken[::2], taken[1::2], strict=True):
            pairs.add(measured_pairs(earlier, change))

    def _since_anchors(
        self, cases: list[CaseProgress], at_anchors: PairCounts, allowance: float
    ) -> Finding:
        """Return whose loss it is, once the change is proved worse than the baseline's commits.

        It is the base's only if fresh pairs show that the change adds less than a third of it. If
        the last baseline run passed the base, its losses were too small to prove, and they add up.
        """
        where = "at the baseline entries' commits"
        cases = [case for case in cases if case.base_runs]
        unmeasured = bool(cases) and not any(case.evidence.base_measured for case in cases)
        pairs, anchors_rate = PairCounts(), at_anchors.before[0] / at_anchors.total
        most = max(_MOST_PAIRS_WITH_BASE, 2 * len(cases))
        for _ in range(ceil(most / max(_FEWEST_PAIRS, len(cases))) if unmeasured else 0):
            self._run_round(dict.fromkeys(cases, "base"), pairs)
            if pairs.proof * allowance >= 1:
                return self._regression(pairs.before, "on the base", pairs.after)
            margin = (anchors_rate - pairs.after[0] / max(1, pairs.total)) * _SHARE_OF_LOSS
            if pairs.loss + 2 * pairs.standard_error < margin:
                figures = f"from {_shown(at_anchors.before)} {where} to {_shown(pairs.after)}"
                words = f"fell {figures}, but the base does no better: {_shown(pairs.before)}"
                return self._finding("broken-on-base", words)
            if pairs.loss - 3 * pairs.standard_error > margin:
                break
        found = self._regression(at_anchors.before, where, at_anchors.after)
        added_up = " That includes any losses that were merged since."
        return found.model_copy(update={"message": found.message + added_up})

    def _earlier_agents_run_properly(self, paired: dict[CaseProgress, Side]) -> bool:
        """Return False if an earlier agent does far worse than the change, and fails controls."""
        agents: dict[tuple[Side, str | None], list[CaseProgress]] = {}
        for case, side in paired.items():
            agents.setdefault(agent_of(case, side), []).append(case)
        for (side, _), cases in agents.items():
            theirs = {
                case: case.counts(side).passes / max(1, case.counts(side).trials) for case in cases
            }
            ours = sum(case.change.passes / case.change.trials for case in cases)
            worst = min(cases, key=theirs.__getitem__)
            if 2 * sum(theirs.values()) < ours and not runs_properly(self._cursor, worst, side):
                return False
        return True

    def _against_counts(self, cases: list[CaseProgress], allowance: float) -> Finding | None:
        if not cases:
            return None
        count = max(_TRIALS_WITHOUT_BASE, ceil(2 * _FEWEST_PAIRS / len(cases)))
        taken = self._take([(case, "change", count) for case in cases])
        tables = [(case.stored, score_of(batch)) for case, batch in zip(cases, taken, strict=True)]
        if proof_from_tables(Counter(tables)) * allowance < 1:
            return None
        before, after = map(_total, zip(*tables, strict=True))
        return self._regression(before, "in the baseline", after)

    def _regression(self, before: PassCount, where: str, after: PassCount) -> Finding:
        figures = f"from {_shown(before)} {where} to {_shown(after)} with this change"
        size = round(before[0] / before[1] - after[0] / after[1], 4)
        return self._finding("slip", f"fell {figures}, though no single case proves it", size=size)

    def _below_baseline(self, paired: dict[CaseProgress, Side]) -> Finding | None:
        """Return a finding if the change and the earlier agents are all far below the baseline."""
        tables = [(case.stored, score) for case, score in self._scores.items() if case in paired]
        if not tables or proof_from_tables(Counter(tables)) < FAR_BELOW:
            return None
        before, after = (fmean(k / n for k, n in side) for side in zip(*tables, strict=True))
        fell = f"fell from {before:.0%} in the baseline to {after:.0%}"
        evidence = self._cursor.evidence
        if evidence.loss_accepted:
            return self._finding("broken-on-base", f"{fell}, but the base does no better")
        if evidence.may_share_fault and not self._is_recorded(after, tables):
            words = f"{fell}, and earlier agents now do no better. {SHARED_OR_DRIFT}"
            advice, size = shared_fault_help(self._cursor), round(before - after, 4)
            return self._finding("unsettled", words.removesuffix("."), help=advice, size=size)
        if any(case.evidence.anchor_runs == "no" for case in paired if case in self._scores):
            return self._finding("broken-on-base", f"{fell}, but the base does no better")
        return self._finding("drift", f"{fell}, but the baseline's own agent now does no better")

    def _is_recorded(self, rate: float, tables: list[tuple[PassCount, PassCount]]) -> bool:
        """Return whether the baseline records a drift down to about this pass rate."""
        recorded = self._cursor.evidence.drifted_rate
        # Three standard errors of the difference, if no case is steadier than a coin.
        noise = 3 * sqrt(0.5 / sum(now[1] for _, now in tables))
        return recorded is not None and (self._subject != "suite" or rate >= recorded - noise)


def unproved_fall(cursor: EvidenceCursor, findings: list[Finding]) -> PassRates | None:
    """Return the pass rates of cases that look much worse, if no finding says so."""
    explained = {finding.case for finding in findings if finding.kind != "growth"}
    cases = [
        case
        for case in cursor.cases
        if case.stored != NOTHING and case.change.trials and case.evidence.id not in explained
    ]
    if None in explained:
        return None
    for some in (cases, [case for case in cases if case.looks_worse]):
        before = fmean([case.stored[0] / case.stored[1] for case in some] or [0])
        after = fmean([case.change.passes / case.change.trials for case in some] or [0])
        if before - after >= _LARGE_FALL:
            return PassRates(before=round(before, 4), after=round(after, 4), cases=len(some))
    return None


def _total(scores: Iterable[PassCount]) -> PassCount:
    passes, trials = zip(*scores, strict=True)
    return sum(passes), sum(trials)


def _shown(score: PassCount) -> str:
    return f"{score[0] / score[1]:.0%} ({score[0]}/{score[1]})"


def _deficit(scores: dict[CaseProgress, PassCount]) -> float:
    """Return by how many standard errors the cases fall short of their own stored counts."""
    terms = [_surprise(case.stored, score) for case, score in scores.items()]
    return sum(terms) / sqrt(sum(term * term for term in terms) or 1)


@lru_cache(maxsize=1 << 12)
def _surprise(stored: PassCount, now: PassCount) -> float:
    """Return a score that is positive for failures, and averages 0 at any unchanged pass rate.

    Each new trial is compared with the stored ones, and weighs more where failures are rare.
    """
    (passes, trials), rate = stored, now[0] / now[1]
    failed = passes / sqrt(trials + 1 - passes)
    return ((1 - rate) * failed - rate * sqrt(trials - passes)) / sqrt(trials + 1)
