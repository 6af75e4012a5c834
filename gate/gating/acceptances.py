"""Which acceptances count for a change, and which findings they cover."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from gate.gating.finding_ids import FindingId, SeenFault, entry_hash
from gate.records.acceptance import Acceptance, Accepted
from gate.records.baseline import Baseline
from gate.records.case import BoundCase
from gate.records.result import Finding
from gate.store.held_out import salted_hash

AWAITING = "Accepted in this change, and awaiting approval."
HOW_TO_APPROVE = (
    "Once someone with write access has approved the latest commit, re-run this job. "
    "Outside GitHub, pass `--approved` to `gate check` after the review."
)
_ON_AN_ENTRY = ("violation", "regression", "failure", "drift", "broken-on-base")
_ON_THE_BASELINE = ("slip", "growth")


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def is_outage(finding: Finding) -> bool:
    """Return whether a finding is waived with --unmeasured, rather than accepted by its id."""
    return finding.kind == "error" and finding.subject != "base" and not finding.only_with_change


def ids_in(acceptance: Acceptance) -> list[FindingId]:
    return [found for item in acceptance.findings if (found := FindingId.parse(item.id))]


def carried_over(acceptance: Acceptance, old: Baseline | None, new: Baseline) -> Acceptance:
    """Return the acceptance as naming the entries of `new`, where it names those of `old`."""

    def moved(item: Accepted) -> list[Accepted]:
        found = FindingId.parse(item.id)
        if found is None or found.kind not in (*_ON_AN_ENTRY, *_ON_THE_BASELINE):
            return [item]
        case = found.name if found.kind in _ON_AN_ENTRY else None
        if found.entry not in _possible_hashes(old, case):
            return [item]
        ids = (str(replace(found, entry=entry)) for entry in sorted(_possible_hashes(new, case)))
        return [item.model_copy(update={"id": each}) for each in ids]

    findings = [each for item in acceptance.findings for each in moved(item)]
    return acceptance.model_copy(update={"findings": findings})


def _possible_hashes(baseline: Baseline | None, case: str | None) -> set[str]:
    """Return the hashes that a case's entry may have. A renamed case's is under another name."""
    others = baseline.cases if baseline and case and case not in baseline.cases else ()
    return {entry_hash(baseline, name) for name in (case, *others)}


def _was_seen(acceptance: Acceptance, accepted_id: str, finding: Finding) -> bool:
    """Return whether the finding is what was read when this acceptance named `accepted_id`."""
    seen = next((item.seen for item in acceptance.findings if item.id == accepted_id), "")
    if not (seen and finding.seen):
        return True
    then, now = SeenFault.parse(seen), SeenFault.parse(finding.seen)
    return then.covers(now, finding.kind) if finding.case else then.covers_size(now)


@dataclass(frozen=True)
class AcceptanceSet:
    """The acceptances in force: those that are `merged`, and those that the change has `added`.

    An added acceptance covers the findings that it names, once the change is `approved`. A merged
    one still does three things. It lets the baseline entry that it names be lowered, it covers the
    same regression until then, and if it applies across cases it does so until its date.
    """

    merged: tuple[Acceptance, ...] = ()
    added: tuple[Acceptance, ...] = ()
    approved: bool = False

    @classmethod
    def in_force(cls, merged: Iterable[Acceptance], added: Iterable[Acceptance]) -> Self:
        """Return the set of those that have not expired."""

        def unexpired(acceptances: Iterable[Acceptance]) -> tuple[Acceptance, ...]:
            return tuple(each for each in acceptances if not each.until or today() <= each.until)

        return cls(unexpired(merged), unexpired(added))

    @cached_property
    def across_cases(self) -> list[Acceptance]:
        return [each for each in (*self.merged, *self.added) if each.across_cases]

    @cached_property
    def _ids(self) -> list[tuple[Acceptance, FindingId]]:
        return [(each, found) for each in (*self.merged, *self.added) for found in ids_in(each)]

    @cached_property
    def _by_target(self) -> dict[tuple[str, ...], list[tuple[Acceptance, FindingId]]]:
        index: dict[tuple[str, ...], list[tuple[Acceptance, FindingId]]] = {}
        for acceptance, found in self._ids:
            index.setdefault(found.target, []).append((acceptance, found))
        return index

    def mentions(self, finding_id: FindingId) -> bool:
        """Return whether an acceptance names this finding, with any faults."""
        return finding_id.target in self._by_target

    def covering(
        self, finding: Finding, faults: set[str], *, against_baseline: bool = False
    ) -> Acceptance | None:
        """Return the acceptance that covers a finding with all of these `faults`, or None.

        `against_baseline` says that the finding rests on stored counts. The base may then have the
        same regression, so a merged acceptance counts too.
        """
        finding_id = FindingId.parse(finding.id)
        if finding_id is None:
            return None
        named = self._by_target.get(finding_id.target, [])
        lasts = against_baseline and finding_id.kind == "regression" and bool(finding_id.entry)
        usable = [
            (each, found)
            for each, found in named
            if (lasts or each in self.added) and _was_seen(each, str(found), finding)
        ]
        if usable and faults <= {fault for _, found in usable for fault in found.faults}:
            return usable[-1][0]
        if finding.kind == "error" and not finding.only_with_change:
            return next((each for each in self.added if each.unmeasured), None)
        return None

    def match(self, finding: Finding) -> Acceptance | None:
        """Return the acceptance that covers a blocking finding whose id has no faults, or None."""
        return self.covering(finding, set()) if finding.blocks else None

    def covering_across_cases(self, case: BoundCase, violated: set[str]) -> Acceptance | None:
        """Return an acceptance across cases, if those in force cover every `violated` must-not."""
        left, found = set(violated), None
        for acceptance in self.across_cases:
            faults = {fault for each in ids_in(acceptance) for fault in each.faults}
            if case.set == "holdout":
                faults |= {salted_hash(case, fault) for fault in faults}
            if left & faults:
                left, found = left - faults, acceptance
        return None if left else found

    def allowing_lower_entry(
        self, baseline: Baseline, entry_id: str, case_id: str | None
    ) -> Acceptance | None:
        """Return the acceptance under which a baseline entry may be measured again, or None.

        It names either the case with its present entry, or a suite-wide regression against this
        baseline. `case_id` differs from `entry_id` if the case has been renamed.
        """
        if not self._ids:
            return None
        own, whole = entry_hash(baseline, entry_id), entry_hash(baseline, None)
        for acceptance, found in self._ids:
            if found.kind == "slip" and found.entry == whole:
                return acceptance
            if found.name in (entry_id, case_id) and found.entry == own and found.kind != "error":
                return acceptance
        return None

    def merged_suite_loss(self, baseline: Baseline) -> bool:
        """Return whether a merged acceptance names a suite-wide regression against `baseline`."""
        whole = entry_hash(baseline, None)
        ids = (found for each in self.merged for found in ids_in(each))
        return any(found.kind == "slip" and found.entry == whole for found in ids)

    def allows_growth(self, baseline: Baseline) -> bool:
        """Return whether the means of cost, tokens, turns and time may be measured again."""
        whole = entry_hash(baseline, None)
        return any(found.kind == "growth" and found.entry == whole for _, found in self._ids)

    def apply(self, finding: Finding, acceptance: Acceptance | None) -> Finding:
        """Return `finding` as accepted, as awaiting approval, or unchanged if nothing covers it."""
        if acceptance is None:
            return finding
        if acceptance in self.added and not self.approved:
            pending = {"blocks": True, "accepted": False, "acceptance": AWAITING}
            return finding.model_copy(update={**pending, "help": HOW_TO_APPROVE})
        until = f" (until {acceptance.until})" if acceptance.until else ""
        done = {"blocks": False, "accepted": True, "acceptance": acceptance.reason + until}
        return finding.model_copy(update={**done, "help": ""})

    def apply_matching(self, finding: Finding) -> Finding:
        return self.apply(finding, self.match(finding))

    def unreviewed(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return a finding if the change adds acceptances that nothing asks anyone to approve."""
        if not self.added or self.approved or any(f.awaits_approval for f in findings):
            return []
        finding = Finding(
            kind="loosened-policy",
            subject="acceptances",
            blocks=True,
            message="This change adds an acceptance that matches no finding and is not approved.",
            help=f"Delete it if it is no longer needed. {HOW_TO_APPROVE}",
        )
        return [finding]

    def notes(self) -> list[str]:
        return [
            f"Accepted across cases until {each.until}: "
            f"{'; '.join(dict.fromkeys(item.note or item.id for item in each.findings))}. "
            f"Reason: {each.reason}"
            for each in self.across_cases
        ]
