"""Finding the lines of a change that caused its regressions and violations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import Any

from gate.gating.experiment import MeasuredCase
from gate.gating.leaks import HeldOutText
from gate.gating.reverted_trials import Reverted, RevertedTrials
from gate.parts.split import DiffPart
from gate.records.culprits import (
    Culprit,
    CulpritSearch,
    FixedCase,
    QuotedPart,
    SearchEnding,
    TrialTally,
)
from gate.records.result import Finding
from gate.records.trial import Trial
from gate.repo.reverting import AgentDiff
from gate.syntax.text import encodable
from gate.verdict.culprits import SearchOutcome, search
from gate.verdict.e_values import RELIABLE, PassCount
from gate.verdict.suspects import BrokenCase, Cause, Version

_MOST_PARTS = 128  # More are first searched in runs of neighbours.
_MOST_SUSPECTS = 8
_FIXED_TRIALS = 3
_QUOTED_CHARACTERS = 2000


@dataclass(frozen=True)
class BrokenFinding:
    """A regression or a violation, with the trials of its case."""

    finding: Finding
    case: MeasuredCase

    @property
    def is_violation(self) -> bool:
        return self.finding.kind == "violation"

    @cached_property
    def change(self) -> PassCount:
        return self._without_fault([seen.outcome for seen in self.case.evidence.change])

    @cached_property
    def base(self) -> PassCount:
        """The base's fresh trials and the stored ones."""
        good, trials = self._without_fault([seen.outcome for seen in self.case.evidence.base])
        if entry := self.case.planned.entry:
            good += entry.trials - entry.violations if self.is_violation else entry.passes
            trials += entry.trials
        return good, trials

    @property
    def is_from_change(self) -> bool:
        """False for a violation that was there before."""
        return not self.is_violation or self.base[0] == self.base[1]

    @property
    def is_proved_against_base(self) -> bool:
        """Whether the check's own trials show that the change's agent, as a whole, is the cause."""
        planned, evidence = self.case.planned, self.case.evidence
        if planned.change == "edited" or all(seen.outcome == "error" for seen in evidence.base):
            return False
        if not self.is_violation and all(seen.outcome != "pass" for seen in evidence.base):
            return False  # Stored passes say nothing of a base that no longer passes here.
        # A violation that is seen only now and then may be just as rare on the base.
        return not self.is_violation or 2 * self.change[0] < self.change[1]

    def is_good(self, trial: Trial) -> bool | None:
        """Return whether a trial is without the fault, or None if it does not tell."""
        if trial.outcome in ("pass", "violation", "error"):
            return {"pass": True, "violation": False}.get(trial.outcome)
        # Reverting half of an edit can break the agent in a way of its own.
        if trial.trace.ending not in (
            "finished",
            *(each.trace.ending for each in self.case.trials),
        ):
            return None
        if not self.is_violation:
            return False
        return None if self._passed_before or trial.trace.ending != "finished" else True

    @cached_property
    def _passed_before(self) -> bool:
        entry, base = self.case.planned.entry, self.case.evidence.base
        passes = sum(seen.outcome == "pass" for seen in base) + (entry.passes if entry else 0)
        return passes >= RELIABLE * self.base[1] > 0

    def _without_fault(self, outcomes: Sequence[str]) -> PassCount:
        good = outcomes.count("pass") + outcomes.count("fail") * self.is_violation
        return good, len(outcomes) - outcomes.count("error")


@dataclass
class CulpritFinder:
    """Searches one finding after another. What it has proved is tried first on the next."""

    diff: AgentDiff
    trials: RevertedTrials
    _known: list[Cause] = field(default_factory=list)
    _restoring: dict[tuple[QuotedPart, ...], Reverted] = field(default_factory=dict)
    """For each set of culprits, the version that restored its case."""

    def find(self, broken: BrokenFinding) -> CulpritSearch:
        parts, trials = self.diff.parts, self.trials
        if len(parts) == 1 and self.diff.is_complete and broken.is_proved_against_base:
            facts = self._proved(parts, broken.change, broken.base)
            self._restoring[tuple(facts["quotes"])] = frozenset(parts)
            return CulpritSearch(ending="only-part", parts=1, breaks="alone", **facts)
        spent, cost = trials.spent, trials.cost
        outcome, suspects = self._narrow(broken)
        used: dict[str, Any] = {
            "parts": len(parts),
            "trials": trials.spent - spent,
            "cost": trials.cost - cost,
        }
        if outcome.cause:
            facts = self._proved(suspects, outcome.kept, outcome.reverted)
            self._restoring[tuple(facts["quotes"])] = frozenset(parts[n] for n in outcome.restoring)
            return CulpritSearch(ending="proved", breaks=outcome.cause.breaks, **used, **facts)
        ending: SearchEnding = "unfinished" if outcome.out_of_trials else "inseparable"
        shown = suspects if len(suspects) <= min(_MOST_SUSPECTS, len(parts) - 1) else []
        return CulpritSearch(
            ending=ending if suspects else "not-found",
            limit=(trials.limit() or "") if outcome.out_of_trials and suspects else "",
            suspected=len(suspects),
            suspects=list(map(place_of, shown)),
            **used,
        )

    def with_fixed(self, found: CulpritSearch, fixed: Sequence[MeasuredCase]) -> CulpritSearch:
        """Return a search with how these cases fare without its culprits, if trials are left."""
        trials, version = self.trials, self._restoring.pop(tuple(found.quotes), None)
        spent, cost = trials.spent, trials.cost
        cases = list(self._still_fixed(version, fixed)) if version else []
        used = {
            "trials": found.trials + trials.spent - spent,
            "cost": found.cost + trials.cost - cost,
        }
        return found.model_copy(update={"fixed": cases, **used})

    def _still_fixed(self, version: Reverted, fixed: Sequence[MeasuredCase]) -> Iterator[FixedCase]:
        for case in fixed:
            if self.trials.left() < _FIXED_TRIALS:
                return
            results = self.trials.run(case.planned, [version] * _FIXED_TRIALS, _passed)
            tally = TrialTally(good=results.count(True), trials=len(results) - results.count(None))
            stays = results[0] if len(set(results)) == 1 else None
            yield FixedCase(case=case.planned.case.id, without_lines=tally, stays_fixed=stays)

    def _narrow(self, broken: BrokenFinding) -> tuple[SearchOutcome, list[DiffPart]]:
        """Return the outcome, and the parts that it names or suspects."""
        parts = self.diff.parts
        numbers = list(range(len(parts)))
        outcome = None
        if len(parts) > _MOST_PARTS:
            # There are too many to weigh, so those that broke other cases are tried on their own.
            known = sorted({number for cause in self._known for number in cause.parts})
            outcome = self._search(broken, [[number] for number in known]) if known else None
        while not (outcome and outcome.cause and len(outcome.cause.parts) == len(outcome.suspects)):
            size = ceil(len(numbers) / _MOST_PARTS)
            outcome = self._search(
                broken, [numbers[at : at + size] for at in range(0, len(numbers), size)]
            )
            if not outcome.cause:
                break
            numbers = list(outcome.suspects)
        if outcome.cause and outcome.cause not in self._known:
            self._known.append(outcome.cause)
        return outcome, [parts[number] for number in outcome.suspects]

    def _search(self, broken: BrokenFinding, groups: Sequence[Sequence[int]]) -> SearchOutcome:
        """Search with each group taken as one part. `suspects` has every part of a cause."""

        def members(places: Version | Sequence[int]) -> tuple[int, ...]:
            return tuple(number for place in sorted(places) for number in groups[place])

        def run(versions: list[Version]) -> list[bool | None]:
            reverted = [frozenset(self.diff.parts[n] for n in members(each)) for each in versions]
            return self.trials.run(broken.case.planned, reverted, broken.is_good)

        places = {group[0]: at for at, group in enumerate(groups) if len(group) == 1}
        known = tuple(
            Cause(cause.breaks, tuple(places[number] for number in cause.parts))
            for cause in self._known
            if places.keys() >= {*cause.parts}
        )
        case = BrokenCase(len(groups), broken.base, broken.change, broken.is_violation, known)
        found = search(case, run, self.trials.left)
        return found._replace(
            cause=found.cause
            and Cause(found.cause.breaks, tuple(groups[p][0] for p in found.cause.parts)),
            suspects=members(found.cause.parts if found.cause else found.suspects),
            restoring=frozenset(members(found.restoring)),
        )

    def _proved(
        self, parts: Sequence[DiffPart], kept: PassCount, reverted: PassCount
    ) -> dict[str, Any]:
        return {
            "quotes": [self._quote(part) for part in parts],
            "with_lines": TrialTally(good=kept[0], trials=kept[1]),
            "without_lines": TrialTally(good=reverted[0], trials=reverted[1]),
        }

    def _quote(self, part: DiffPart) -> QuotedPart:
        # One sentence of a message may be too short to be recognised, so its whole file is read.
        held_out, own = self._held_out, f"{part.what}\n{part.added}\n{part.removed}"
        if held_out.is_in([*self.diff.texts(part.file), own]) or held_out.is_hinted_at(own):
            return QuotedPart(**dict(place_of(part)))
        added, removed, what = map(_quotable, (part.added, part.removed, part.what))
        return QuotedPart(**dict(place_of(part)), label=what, added=added, removed=removed)

    @cached_property
    def _held_out(self) -> HeldOutText:
        return HeldOutText([*self.diff.base.suite.cases, *self.diff.head.suite.cases], [])


def place_of(part: DiffPart) -> Culprit:
    return Culprit(file=encodable(part.file), lines=part.lines)


def _passed(trial: Trial) -> bool | None:
    return None if trial.outcome == "error" else trial.outcome == "pass"


def _quotable(text: str) -> str:
    """Return valid text of a modest length. It is cut between words, so no secret is cut in two."""
    if len(text) > _QUOTED_CHARACTERS:
        text = text[:_QUOTED_CHARACTERS].rpartition(" ")[0] + " …"
    return encodable(text)
