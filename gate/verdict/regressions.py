"""Finding the single cases that got worse.

Screening retests only the change, and picks the possible regressions. Each of those then gets a
paired retest: fresh trials of the base and the change in turn. The two steps share no trial, so the
allowance for a false red is divided among the few cases that were picked, and not among all.
"""

from typing import NamedTuple

from gate.records.evidence import Observation
from gate.verdict.blame import runs_properly
from gate.verdict.cursor import FALLBACK, CaseProgress, EvidenceCursor, WantedTrials, measured_pairs
from gate.verdict.doubt import RUN_THE_BASE, doubt_without_base
from gate.verdict.e_values import (
    NOTHING,
    RELIABLE,
    PassCount,
    odds_of_fall,
    proof_from_counts,
    proof_from_pairs,
)

_OPEN = ("screening", "confirming")
_CONFIRM_AT = 60.0  # the odds of a fall at which screening ends and the paired retest begins
_MOST_SCREENED = 8
_FEWEST_SLOTS = 3
_SMALL_SUITE = 12  # up to so many cases, every possible regression is followed up
_MOST_IF_BROKEN = 4.5  # trials per case, for an agent that passes nothing
_MOST_PAIRS = 40
_MOST_WITHOUT_BASE = 40  # trials against stored counts; three times that while none passes


class Effort(NamedTuple):
    """How many trials the rule spends. More catch more regressions, and add no false reds."""

    looks: int = 2
    """Passes needed to clear a case that the baseline shows to be reliable."""
    doubt: float = 2.3
    """The odds of a fall below which a case that has failed is not retested."""
    lasting_doubt: float = 8.0
    """The same during the paired retest, where each step costs two trials."""

    def first_trials(self, passes: int, trials: int) -> int:
        """Return how many passes clear a case that has these counts in the baseline."""
        return self.looks if passes >= RELIABLE * trials else 1


class RegressionSearch:
    """Takes every case from its first trials to a final state."""

    def __init__(self, cursor: EvidenceCursor, allowance: float, effort: Effort) -> None:
        self._cursor = cursor
        self._effort = effort
        all_cases = cursor.cases
        self._each = allowance / max(1, len(all_cases))
        self._paired_allowance = self._each * sum(case.base_runs for case in all_cases)
        self._confirming = 0
        self._sharing = 1
        self._red = False
        self._regressed = 0
        self._unproved: list[CaseProgress] = []
        """Cases that still looked worse than their stored counts at the limit on trials."""

    def run(self) -> None:
        pending = self._measured()
        while True:
            # Keep a share of the allowance for each case that may yet need a paired retest.
            self._sharing = self._confirming + sum(
                case.state == "screening" and (not self._red or self._has_failed(case))
                for case in pending
            )
            for case in pending:
                self._review(case)
            pending = [case for case in pending if case.state in _OPEN]
            wanted = [] if self._cursor.cut_short else self._next_batch(pending)
            if not wanted:
                break
            self._take(wanted)
        for case in pending:
            case.state = "unsettled" if self._in_doubt(case) else "cleared"
        doubt_without_base(self._cursor, self._unproved)

    def _measured(self) -> list[CaseProgress]:
        """Return the cases that got their first trials, and end the others as unmeasured."""
        cursor = self._cursor
        for case in cursor.cases:
            least = cursor.least_trials(case)
            is_comparable = case.stored[1] or case.base_runs
            case.planned = max(
                least, self._effort.first_trials(*case.stored) if is_comparable else 1
            )
            if case.change.trials < least:
                case.state = "error" if case.change.read > case.change.trials else "unsettled"
                self._red |= cursor.blocks(case)
        return [case for case in cursor.cases if case.state in _OPEN]

    # What the trials so far say of a case.

    def _has_failed(self, case: CaseProgress) -> bool:
        return case.change.passes < case.change.trials

    def _odds_of_fall(self, case: CaseProgress) -> float:
        base = case.score(case.base) if case.base_runs else NOTHING
        return odds_of_fall(case.stored, base, case.score(case.change))

    def _in_doubt(self, case: CaseProgress) -> bool:
        """Return whether the trials so far leave it open that the case got worse."""
        good, trials = case.score(case.change)
        if good == trials:
            return False
        base = case.score(case.base) if case.base_runs else NOTHING
        if base == case.stored == NOTHING:
            return case.base_runs
        if good == 0 and self._used_to_pass(case.stored, base):
            return True
        doubt = self._effort.lasting_doubt if case.pairs[2] else self._effort.doubt
        # With no stored counts, a few trials cannot yet show that a case was reliable.
        return self._odds_of_fall(case) > (doubt / 3 if case.stored == NOTHING else doubt)

    def _used_to_pass(self, stored: PassCount, base: PassCount) -> bool:
        """Return whether the case passed before. If so, it is retested until it passes once."""
        if base == NOTHING:
            return stored[0] == stored[1]
        excused = 2 if 2 * stored[0] > stored[1] else 0  # base failures put down to bad luck
        return base[0] + excused >= base[1] - base[0]

    def _review(self, case: CaseProgress) -> None:
        if case.change.violations and case.state in _OPEN:
            self._test_violations_instead(case)
        if case.base.trials > 1 and self._only_base_crashes(case):
            self._do_without_base(case)
        if case.state in _OPEN and self._is_proved(case):
            case.state = "regressed"
            self._regressed += not case.evidence.accepted
        elif case.state in _OPEN:
            self._advance(case)
        if self._has_failed(case):
            self._red |= self._cursor.blocks(case)

    def _test_violations_instead(self, case: CaseProgress) -> None:
        if not case.evidence.violation_accepted:
            case.state = "cleared"  # a violation blocks whatever a retest shows
        elif case.state == "screening":
            case.on_violations = True
            if stored := case.evidence.stored:
                case.stored = (stored.trials - stored.violations, stored.trials)

    def _only_base_crashes(self, case: CaseProgress) -> bool:
        return (
            case.base_runs and case.base.crashes == case.base.trials > 0 and not case.change.crashes
        )

    def _is_proved(self, case: CaseProgress) -> bool:
        if case.base_runs:
            return case.state == "confirming" and self._shortfall(case, 0) <= 1
        return case.stored != NOTHING and self._has_failed(case) and self._shortfall(case, 0) <= 1

    def _shortfall(self, case: CaseProgress, more: int) -> float:
        """Return how many times too weak the proof would be after `more` failing trials."""
        if case.base_runs:
            base, change, pairs = case.pairs
            proof = proof_from_pairs(base + more, change, pairs + more)
            return (
                max(self._sharing, self._confirming) / self._paired_allowance / max(proof, 1e-300)
            )
        good, trials = case.score(case.change)
        allowance = self._each * (FALLBACK if case.evidence.base_runs else 1)
        return 1 / allowance / max(proof_from_counts(case.stored, (good, trials + more)), 1e-300)

    def _advance(self, case: CaseProgress) -> None:
        if not self._in_doubt(case):
            if case.state == "confirming" or not self._needs_another_trial(case):
                self._clear(case)
        elif case.state == "screening":
            retests = case.change.trials - self._cursor.least_trials(case)
            if self._odds_of_fall(case) >= _CONFIRM_AT or retests >= _MOST_SCREENED:
                case.state = "confirming"
                self._confirming += case.base_runs
        elif case.base_runs:
            if case.pairs[2] >= _MOST_PAIRS:
                self._clear(case)
        elif case.change.trials >= _MOST_WITHOUT_BASE:
            self._end_without_base(case)

    def _end_without_base(self, case: CaseProgress) -> None:
        """End a case at the limit on trials, unless it has never passed."""
        good, trials = case.score(case.change)
        if good:
            case.state = "cleared"
            self._unproved.append(case)
        elif trials >= 3 * _MOST_WITHOUT_BASE:
            case.state, case.help = "unsettled", RUN_THE_BASE
            case.note = "It looks worse, but the baseline holds too few trials to prove it."

    def _needs_another_trial(self, case: CaseProgress) -> bool:
        """Return whether a case that is not in doubt should still get one more trial."""
        passes, trials = case.change.passes, case.change.trials
        if passes < trials:
            # Stored counts may be stale, so a case is known to fail once the base has failed it,
            # or if counts that are current say that it mostly does.
            current = case.evidence.base_measured or case.evidence.anchor_runs == "as-base"
            known = current and 0 < 2 * case.stored[0] < case.stored[1]
            return case.base_runs and not (known or case.base.read or case.score(case.change)[0])
        if case.change.read > trials:
            return False
        stored = case.evidence.stored
        if trials < case.planned or stored is None:
            return trials < case.planned
        if not stored.passes:
            return trials < 2  # one pass is too little to call it fixed
        if trials > case.planned or len(stored.paths) != 1:
            return False
        return all(seen.path != stored.paths[0] for seen in case.evidence.change[:trials])

    def _clear(self, case: CaseProgress) -> None:
        """Clear a case, unless that would rest only on the failures of a base that runs badly."""
        good, trials = case.score(case.change)
        excused = case.base_runs and case.base.passes < case.base.trials and good < trials
        if excused and case.stored != NOTHING:
            alone = odds_of_fall(case.stored, NOTHING, (good, trials))
            if alone > self._effort.doubt and not runs_properly(self._cursor, case, "base"):
                self._do_without_base(case)
                return
        elif excused and self._only_base_crashes(case):
            self._do_without_base(case)
        case.state = "cleared"

    def _do_without_base(self, case: CaseProgress) -> None:
        case.base_runs = False
        case.note = "The base's agent did not run properly on it."
        self._cursor.note(
            "The base's agent did not run properly on some cases. Any stored counts stand in for "
            "it there, and cannot tell drift from a regression."
        )

    # Which trials to run next.

    def _next_batch(self, pending: list[CaseProgress]) -> list[WantedTrials]:
        """Return the next trials. Once the verdict is red, only the likeliest regressions go on."""
        all_cases = self._cursor.cases
        working = sum(case.change.passes > 0 for case in all_cases)
        working += sum(entry.passes > 0 for entry in self._cursor.evidence.replayed)
        slots = min(_FEWEST_SLOTS + working // 4, max(20, len(all_cases) // 25)) - self._regressed
        slots = len(all_cases) if len(all_cases) <= _SMALL_SUITE else slots
        if self._red or not working:
            queue = [case for case in pending if self._in_doubt(case)]
            others = []
        else:
            queue = [case for case in pending if case.state == "confirming"]
            others = [case for case in pending if case.state == "screening"]
        queue.sort(key=lambda case: (case.evidence.accepted, -self._odds_of_fall(case)))
        followed = [case for at, case in enumerate(queue) if at < slots or case.evidence.accepted]
        wanted = [each for case in followed + others for each in self._wanted(case)]
        return wanted if working or self._affordable(wanted) else []

    def _affordable(self, wanted: list[WantedTrials]) -> bool:
        """Return whether to go on with an agent that passes nothing, just to name a case."""
        all_cases = self._cursor.cases
        spent = sum(case.change.read + case.base.read for case in all_cases)
        most = _MOST_IF_BROKEN * max(len(all_cases), 30)
        return len(all_cases) <= _SMALL_SUITE or spent + sum(each[2] for each in wanted) <= most

    def _wanted(self, case: CaseProgress) -> list[WantedTrials]:
        if case.state == "confirming":
            count = self._batch(case)
            both: list[WantedTrials] = [(case, "base", count), (case, "change", count)]
            return both if case.base_runs else both[1:]
        if not case.base_runs or not self._has_failed(case):
            return [(case, "change", 1)]
        mostly_passed = 2 * case.stored[0] > case.stored[1] and case.change.trials < 2
        if mostly_passed or (
            case.stored != NOTHING and self._odds_of_fall(case) > self._effort.doubt
        ):
            return [(case, "change", 1)]
        return [(case, "base" if case.base.trials < case.change.trials else "change", 1)]

    def _batch(self, case: CaseProgress) -> int:
        """Return as many trials as could prove it, but few at first: most are soon cleared."""
        most = max(2, min(case.pairs[2] * 2, 6)) if case.base_runs else max(2, case.change.trials)
        return next((more for more in range(2, most) if self._shortfall(case, more) <= 1), most)

    def _take(self, wanted: list[WantedTrials]) -> None:
        of_base: list[Observation] = []
        for (case, side, _), batch in zip(wanted, self._cursor.take(wanted), strict=True):
            if side == "base":
                of_base = batch
            elif case.state == "confirming" and case.base_runs:
                self._add_pairs(case, of_base, batch)
            if batch and all(seen.outcome == "error" for seen in batch):
                self._handle_errors(case, side == "base")

    def _add_pairs(
        self, case: CaseProgress, base: list[Observation], change: list[Observation]
    ) -> None:
        pairs = measured_pairs(base, change)
        if not pairs and not self._cursor.cut_short:
            case.state = "error"
        case.pairs = (
            case.pairs[0] + sum(case.is_good(old) for old, _ in pairs),
            case.pairs[1] + sum(case.is_good(new) for _, new in pairs),
            case.pairs[2] + len(pairs),
        )

    def _handle_errors(self, case: CaseProgress, on_base: bool) -> None:
        """Update a case after a batch in which every trial ended in an error."""
        if on_base and case.stored != NOTHING:
            self._do_without_base(case)
        elif on_base:
            case.state = "error"
            case.note = "The base's agent could not be measured, and there are no stored counts."
        elif self._in_doubt(case):
            case.state = "error"
        self._red |= self._cursor.blocks(case)
