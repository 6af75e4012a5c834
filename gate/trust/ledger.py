"""Which acceptances count for this change, and which findings they cover."""

from collections.abc import Callable, Iterable
from functools import cached_property

from gate.records.acceptance import Acceptance
from gate.records.baseline import Baseline
from gate.records.case import BoundCase
from gate.records.result import Finding
from gate.trust.acceptances import backing, bindings, in_force
from gate.trust.binding import Binding
from gate.trust.conceal import veiled

AWAITING = "Accepted in this change, and awaiting approval."
HOW_TO_APPROVE = (
    "Once someone with write access has approved the latest commit, re-run this job. "
    "Outside GitHub, pass `--approved` to `gate check` after the review."
)


class Ledger:
    """An acceptance excuses the change that adds it, once that change is `approved`.

    After the merge it has three uses left: it backs the lowering of the bar that it names, covers
    the same regression until that bar has been lowered, and stands across cases until its date.
    """

    def __init__(
        self,
        merged: Iterable[Acceptance],
        own: Iterable[Acceptance],
        approved: Callable[[], bool],
    ) -> None:
        self.merged, self.own = in_force(merged), in_force(own)
        self._approved = approved
        self._by_target: dict[tuple[str, ...], list[tuple[Acceptance, Binding]]] = {}
        for acceptance in (*self.merged, *self.own):
            for binding in bindings(acceptance):
                self._by_target.setdefault(binding.target, []).append((acceptance, binding))

    @cached_property
    def approved(self) -> bool:
        return self._approved()

    @property
    def standing(self) -> list[Acceptance]:
        return [each for each in (*self.merged, *self.own) if each.across_cases]

    def names(self, binding: Binding) -> bool:
        """Whether some acceptance is about this, whatever the faults turn out to be."""
        return binding.target in self._by_target

    def covering(self, binding: Binding, needed: set[str], *, stored: bool) -> Acceptance | None:
        """The acceptance of this finding with all the `needed` faults.

        `stored`: it is a regression against stored counts, which the base may have too.
        """
        named = self._by_target.get(binding.target, [])
        lasting = stored and binding.kind == "regression" and bool(binding.bar)
        usable = [(each, found) for each, found in named if lasting or each in self.own]
        if usable and needed <= {fault for _, found in usable for fault in found.faults}:
            return usable[-1][0]
        if binding.kind == "error":
            return next((each for each in self.own if each.unmeasured), None)
        return None

    def standing_for(self, case: BoundCase, violated: set[str]) -> Acceptance | None:
        """An acceptance across cases, if those in force cover all the `violated` must-nots."""
        left, found = set(violated), None
        for acceptance in self.standing:
            faults = {fault for binding in bindings(acceptance) for fault in binding.faults}
            if case.set == "holdout":
                faults |= {veiled(case, fault) for fault in faults}
            if left & faults:
                left, found = left - faults, acceptance
        return None if left else found

    def backing(self, baseline: Baseline, case: str, now: str | None) -> Acceptance | None:
        return backing([*self.merged, *self.own], baseline, case, now)

    def judge(self, finding: Finding) -> Finding:
        """`finding`, which has no faults to tell apart, accepted if an acceptance names it."""
        binding = Binding.parse(finding.id) if finding.blocks else None
        acceptance = self.covering(binding, set(), stored=False) if binding else None
        return self.apply(finding, acceptance)

    def apply(self, finding: Finding, acceptance: Acceptance | None) -> Finding:
        """`finding`, accepted if `acceptance` counts."""
        if acceptance is None:
            return finding
        if acceptance in self.own and not self.approved:
            pending = {"blocks": True, "accepted": False, "acceptance": AWAITING}
            return finding.model_copy(update={**pending, "help": HOW_TO_APPROVE})
        until = f" (until {acceptance.until})" if acceptance.until else ""
        done = {"blocks": False, "accepted": True, "acceptance": acceptance.reason + until}
        return finding.model_copy(update={**done, "help": ""})

    def unapproved(self, findings: Iterable[Finding]) -> list[Finding]:
        """A block on acceptances that excuse nothing now, lest they be merged unread."""
        if not self.own or self.approved or any(f.acceptance == AWAITING for f in findings):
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
            for each in self.standing
        ]
