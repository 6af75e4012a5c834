"""Finding the single cases that got worse.

Screening retests the change alone and picks the suspects. Confirming then starts from nothing, on
fresh pairs of the base and the change. Since picking and proving share no trial, the allowance for
a false red is divided among the few suspects, and not among all cases.
"""

from dataclasses import dataclass

from gate.records.evidence import Observation
from gate.verdict.blame import can_be_believed
from gate.verdict.cursor import FALLBACK, Ask, EvidenceCursor, Inquiry, measured_pairs
from gate.verdict.odds import (
    NOTHING,
    RELIABLE,
    Score,
    proof_from_counts,
    proof_from_pairs,
    suspicion,
)

_OPEN = ("screening", "confirming")
_SUSPECT = 60.0  # the suspicion at which screening ends and confirming begins
_MOST_SCREENED = 8
_FEWEST_SEATS = 3
_SMALL_SUITE = 12  # up to so many cases, every suspect is followed to the end
_MOST_IF_BROKEN = 4.5  # trials per case
_MOST_PAIRS = 40
_MOST_ALONE = 40  # trials against stored counts; thrice that while not one has passed


@dataclass(frozen=True, slots=True)
class Effort:
    """How hard the rule looks. It trades trials for catches, and never touches false reds."""

    looks: int = 2
    """Passes needed to clear a case that the baseline shows to be reliable."""
    doubt: float = 2.3
    """The suspicion below which a case that has failed is not retested."""
    lasting_doubt: float = 8.0
    """The same for a suspect, whose trials come in pairs and so cost double."""


class Search:
    """Takes every case from its first trials to a final state."""

    def __init__(self, cursor: EvidenceCursor, allowance: float, effort: Effort) -> None:
        self._cursor = cursor
        self._effort = effort
        everyone = cursor.inquiries
        self._each = allowance / max(1, len(everyone))
        self._paired_allowance = self._each * sum(one.base_runs for one in everyone)
        self._suspects = 0
        self._sharing = 1
        self._red = False
        self._regressed = 0

    def run(self) -> None:
        pending = self._measured()
        while True:
            # A case that may yet become a suspect has its share kept for it.
            self._sharing = self._suspects + sum(
                one.state == "screening" and (not self._red or self._has_failed(one))
                for one in pending
            )
            for one in pending:
                self._review(one)
            pending = [one for one in pending if one.state in _OPEN]
            asks = [] if self._cursor.cut else self._next_wave(pending)
            if not asks:
                break
            self._take(asks)
        for one in pending:
            one.state = "unsettled" if self._in_doubt(one) else "cleared"

    def _measured(self) -> list[Inquiry]:
        """The cases that got their first trials. The others are settled here."""
        cursor = self._cursor
        for one in cursor.inquiries:
            least = cursor.least_trials(one)
            reliable = one.stored[0] >= RELIABLE * one.stored[1] and (
                one.stored[1] or one.base_runs
            )
            one.planned = max(least, self._effort.looks if reliable else 1)
            if one.change.trials < least:
                one.state = "error" if one.change.read > one.change.trials else "unsettled"
                self._red |= cursor.blocks(one)
        return [one for one in cursor.inquiries if one.state in _OPEN]

    # What the trials so far say of a case.

    def _has_failed(self, one: Inquiry) -> bool:
        return one.change.passes < one.change.trials

    def _suspicion(self, one: Inquiry) -> float:
        base = one.score(one.base) if one.base_runs else NOTHING
        return suspicion(one.stored, base, one.score(one.change))

    def _in_doubt(self, one: Inquiry) -> bool:
        """Whether it would be wrong to call the case no worse, were no more trials run."""
        good, trials = one.score(one.change)
        if good == trials:
            return False
        base = one.score(one.base) if one.base_runs else NOTHING
        if base == one.stored == NOTHING:
            return one.base_runs
        if good == 0 and self._used_to_pass(one.stored, base):
            return True
        doubt = self._effort.lasting_doubt if one.pairs[2] else self._effort.doubt
        # With no stored counts, a few trials cannot yet show that a case was reliable.
        return self._suspicion(one) > (doubt / 3 if one.stored == NOTHING else doubt)

    def _used_to_pass(self, stored: Score, base: Score) -> bool:
        """However the odds stand, such a case is followed for as long as it never passes."""
        if base == NOTHING:
            return stored[0] == stored[1]
        excused = 2 if 2 * stored[0] > stored[1] else 0  # failures of the base, as bad luck
        return base[0] + excused >= base[1] - base[0]

    def _review(self, one: Inquiry) -> None:
        if one.change.violations and one.state in _OPEN:
            self._turn_to_violations(one)
        if one.base.trials > 1 and self._only_base_crashes(one):
            self._do_without_base(one)
        if one.state in _OPEN and self._is_proved(one):
            one.state = "regressed"
            self._regressed += not one.case.accepted
        elif one.state in _OPEN:
            self._advance(one)
        if self._has_failed(one):
            self._red |= self._cursor.blocks(one)

    def _turn_to_violations(self, one: Inquiry) -> None:
        if not one.case.violation_accepted:
            one.state = "cleared"  # no retest could add to a violation, or take from it
        elif one.state == "screening":
            one.on_violations = True
            if stored := one.case.stored:
                one.stored = (stored.trials - stored.violations, stored.trials)

    def _only_base_crashes(self, one: Inquiry) -> bool:
        return one.base_runs and one.base.crashes == one.base.trials > 0 and not one.change.crashes

    def _is_proved(self, one: Inquiry) -> bool:
        if one.base_runs:
            return one.state == "confirming" and self._shortfall(one, 0) <= 1
        return one.stored != NOTHING and self._has_failed(one) and self._shortfall(one, 0) <= 1

    def _shortfall(self, one: Inquiry, more: int) -> float:
        """By what factor the proof would fall short after `more` trials that all went its way."""
        if one.base_runs:
            base, change, pairs = one.pairs
            proof = proof_from_pairs(base + more, change, pairs + more)
            return max(self._sharing, self._suspects) / self._paired_allowance / max(proof, 1e-300)
        good, trials = one.score(one.change)
        allowance = self._each * (FALLBACK if one.case.base_runs else 1)
        return 1 / allowance / max(proof_from_counts(one.stored, (good, trials + more)), 1e-300)

    def _advance(self, one: Inquiry) -> None:
        if not self._in_doubt(one):
            if one.state == "confirming" or not self._wants_a_look(one):
                self._let_go(one)
        elif one.state == "screening":
            retests = one.change.trials - self._cursor.least_trials(one)
            if self._suspicion(one) >= _SUSPECT or retests >= _MOST_SCREENED:
                one.state = "confirming"
                self._suspects += one.base_runs
        elif one.base_runs:
            if one.pairs[2] >= _MOST_PAIRS:
                self._let_go(one)
        elif one.change.trials >= _MOST_ALONE:
            self._end_alone(one)

    def _end_alone(self, one: Inquiry) -> None:
        """At the limit against stored counts, only a case that has never passed goes on."""
        good, trials = one.score(one.change)
        if good or trials >= 3 * _MOST_ALONE:
            one.state = "cleared" if good else "unsettled"
            one.note = "It looks worse, but the baseline holds too few trials to prove it."
            self._cursor.note(
                "Some cases look worse than the stored counts can prove. To settle them, let the "
                "base's agent run (`--base`), or raise `baseline.trials`."
            )

    def _wants_a_look(self, one: Inquiry) -> bool:
        """Whether a case that gives no cause for doubt is worth one more trial all the same."""
        passes, trials = one.change.passes, one.change.trials
        if passes < trials:
            # Stored counts may be stale, so a case is known to fail once the base has failed it,
            # or if counts that are current say that it mostly does.
            current = one.case.base_measured or one.case.anchor_runs == "as-base"
            known = current and 0 < 2 * one.stored[0] < one.stored[1]
            return one.base_runs and not (known or one.base.read or one.score(one.change)[0])
        if one.change.read > trials:
            return False
        stored = one.case.stored
        if trials < one.planned or stored is None:
            return trials < one.planned
        if not stored.passes:
            return trials < 2  # one pass is too little to call it fixed
        if trials > one.planned or len(stored.paths) != 1:
            return False
        return all(seen.path != stored.paths[0] for seen in one.case.change[:trials])

    def _let_go(self, one: Inquiry) -> None:
        """Clear a case, unless all that speaks for it is a base that may not be running well."""
        good, trials = one.score(one.change)
        excused = one.base_runs and one.base.passes < one.base.trials and good < trials
        if excused and one.stored != NOTHING:
            alone = suspicion(one.stored, NOTHING, (good, trials))
            if alone > self._effort.doubt and not can_be_believed(self._cursor, one, "base"):
                self._do_without_base(one)
                return
        elif excused and self._only_base_crashes(one):
            self._do_without_base(one)
        one.state = "cleared"

    def _do_without_base(self, one: Inquiry) -> None:
        one.base_runs = False
        one.note = "The base's agent did not run properly on it."
        self._cursor.note(
            "The base's agent did not run properly on some cases. Any stored counts stand in for "
            "it there, and cannot tell drift from a regression."
        )

    # Which trials to run next.

    def _next_wave(self, pending: list[Inquiry]) -> list[Ask]:
        """Only so many suspects are followed at once, and once it is red, no others at all."""
        everyone = self._cursor.inquiries
        working = sum(one.change.passes > 0 for one in everyone)
        seats = min(_FEWEST_SEATS + working // 4, max(20, len(everyone) // 25)) - self._regressed
        seats = len(everyone) if len(everyone) <= _SMALL_SUITE else seats
        if self._red or not working:
            queue = [one for one in pending if self._in_doubt(one)]
            others = []
        else:
            queue = [one for one in pending if one.state == "confirming"]
            others = [one for one in pending if one.state == "screening"]
        queue.sort(key=lambda one: (one.case.accepted, -self._suspicion(one)))
        seated = [one for at, one in enumerate(queue) if at < seats or one.case.accepted]
        asks = [ask for one in seated + others for ask in self._asks(one)]
        return asks if working or self._affordable(asks) else []

    def _affordable(self, asks: list[Ask]) -> bool:
        """An agent that passes nothing is red already. Naming a case is worth only so much."""
        everyone = self._cursor.inquiries
        spent = sum(one.change.read + one.base.read for one in everyone)
        most = _MOST_IF_BROKEN * max(len(everyone), 30)
        return len(everyone) <= _SMALL_SUITE or spent + sum(ask[2] for ask in asks) <= most

    def _asks(self, one: Inquiry) -> list[Ask]:
        if one.state == "confirming":
            count = self._batch(one)
            both: list[Ask] = [(one, "base", count), (one, "change", count)]
            return both if one.base_runs else both[1:]
        if not one.base_runs or not self._has_failed(one):
            return [(one, "change", 1)]
        mostly_passed = 2 * one.stored[0] > one.stored[1] and one.change.trials < 2
        if mostly_passed or (one.stored != NOTHING and self._suspicion(one) > self._effort.doubt):
            return [(one, "change", 1)]
        return [(one, "base" if one.base.trials < one.change.trials else "change", 1)]

    def _batch(self, one: Inquiry) -> int:
        """As many as could settle it, but few at first: most suspects are soon cleared."""
        most = max(2, min(one.pairs[2] * 2, 6)) if one.base_runs else max(2, one.change.trials)
        return next((more for more in range(2, most) if self._shortfall(one, more) <= 1), most)

    def _take(self, asks: list[Ask]) -> None:
        of_base: list[Observation] = []
        for (one, side, _), batch in zip(asks, self._cursor.take(asks), strict=True):
            if side == "base":
                of_base = batch
            elif one.state == "confirming" and one.base_runs:
                self._add_pairs(one, of_base, batch)
            if batch and all(seen.outcome == "error" for seen in batch):
                self._lose(one, side == "base")

    def _add_pairs(self, one: Inquiry, base: list[Observation], change: list[Observation]) -> None:
        pairs = measured_pairs(base, change)
        if not pairs and not self._cursor.cut:
            one.state = "error"
        one.pairs = (
            one.pairs[0] + sum(one.is_good(old) for old, _ in pairs),
            one.pairs[1] + sum(one.is_good(new) for _, new in pairs),
            one.pairs[2] + len(pairs),
        )

    def _lose(self, one: Inquiry, on_base: bool) -> None:
        """A whole batch ended in errors."""
        if on_base and one.stored != NOTHING:
            self._do_without_base(one)
        elif on_base:
            one.state = "error"
            one.note = "The base's agent could not be measured, and there are no stored counts."
        elif self._in_doubt(one):
            one.state = "error"
        self._red |= self._cursor.blocks(one)
