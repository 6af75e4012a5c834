"""The new baseline: which entries a baseline run keeps, extends, raises or replaces."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from gate.gating.drift import drifted_rate, with_drift_recorded
from gate.gating.entries import (
    entry_of,
    extended,
    measured,
    outdated_measures,
    trials_for_entry,
    with_new_means,
)
from gate.gating.experiment import MeasuredCase
from gate.gating.opened import OpenedFiles, runs_python
from gate.gating.plan import Plan
from gate.records.baseline import Baseline, Entry, OpenedPaths
from gate.records.evidence import Observation
from gate.records.policy import Growth
from gate.records.result import Finding
from gate.verdict.entries import materially_lower

_EMPTY = Baseline(date="", agent="", cases={})

log = logging.getLogger(__name__)


class BaselineUpdater:
    """Builds the new baseline from a baseline run's trials.

    `improved` holds fresh trials of each case that has proved better than its entry.
    """

    def __init__(
        self, plan: Plan, cases: Sequence[MeasuredCase], improved: Mapping[str, list[Observation]]
    ) -> None:
        self._plan, self._cases, self._improved = plan, cases, improved
        self._old = plan.baseline or _EMPTY
        self._compared = [case for case in cases if case.planned.entry]
        self._is_new_agent = not plan.same_agent
        self._may_grow = plan.acceptances.allows_growth(self._old)
        self.notes: list[str] = []

    def baseline(
        self, findings: Sequence[Finding], corrections: Mapping[str, float], opened: OpenedFiles
    ) -> Baseline:
        """Return the new baseline. `corrections` are minutes of human correction, by case.

        If the agent is worse than an entry, the file keeps naming the old agent. The next run then
        measures again, and an acceptance of these findings still matches the file.
        """
        blocked = {found.case for found in findings if found.blocks}
        compared = {case.planned.case.id for case in self._compared}
        is_worse = bool(compared) and bool(blocked & {None, *compared})
        entries = self._entries(blocked if is_worse else set(), is_worse)
        for name, minutes in corrections.items():
            if name in entries:
                entries[name] = entries[name].model_copy(update={"correction_minutes": minutes})
        is_same = not (self._is_new_agent or self._may_grow or self._replaces_entry(entries))
        entries = with_drift_recorded(self._plan, self._compared, findings, entries)
        rate = drifted_rate(self._plan, self._compared, findings)
        paths = self._opened(opened, is_worse)
        if is_worse or is_same:
            update = {"cases": entries, "drifted_rate": rate, "opened": paths}
            return self._old.model_copy(update=update)
        return Baseline(
            commit=self._plan.head.commit,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            agent=self._plan.head.agent.fingerprint,
            drifted_rate=rate,
            opened=paths,
            cases=entries,
        )

    def _replaces_entry(self, entries: Mapping[str, Entry]) -> bool:
        """Return whether an entry was measured anew, which has to spend any acceptance of it.

        Otherwise the header stays as it is, so that branches which add or edit cases can merge.
        """
        for planned in self._plan.cases:
            was, now = self._old.cases.get(planned.entry_id), entries.get(planned.case.id)
            if was and not (
                planned.entry and now and (was.passes, was.trials) == (now.passes, now.trials)
            ):
                return True
        return False

    def _opened(self, opened: OpenedFiles, is_worse: bool) -> OpenedPaths | None:
        """Return the files that this run or an earlier one saw opened, or None if some are unknown.

        A file that only some trials open is never forgotten while it exists.
        """
        plan, known = self._plan, self._old.opened
        if known is None:
            is_whole = not (is_worse or any(runs_python(each.case) for each in plan.unchanged))
            is_needed = any(runs_python(each.case) for each in plan.cases)
            return opened.paths if is_whole and is_needed else None
        if is_worse:
            # The old hashes stay, like the old agent.
            return {
                path: opened.paths.get(path, {}) | known.get(path, {})
                for path in opened.paths | known
            }
        opened.add(known)
        return opened.paths

    def _entries(self, blocked: set[str | None], is_worse: bool) -> dict[str, Entry]:
        plan = self._plan
        entries = {c.case.id: c.entry for c in (*plan.unchanged, *plan.cases) if c.entry}
        # A finding with no case is about the whole suite, so no case has met its entry.
        met = [c for c in self._compared if blocked.isdisjoint([None, c.planned.case.id])]
        trials = {case.planned.case.id: measured(case.evidence.change) for case in met}
        moved = [] if is_worse else outdated_measures(entries, trials, plan.policy.growth)
        for case in met:
            name = case.planned.case.id
            entries[name] = self._kept_entry(case, entries[name], trials[name], moved, is_worse)
        if self._is_new_agent and not is_worse:
            # A null anchor stands for the baseline's agent, which is about to be replaced. An empty
            # one means that the commit is unknown.
            old_commit = (plan.base_agent and plan.base_agent.commit) or ""
            for name, entry in entries.items():
                if entry.anchor is None:
                    entries[name] = entry.model_copy(update={"anchor": old_commit})
        anchor = plan.head.anchor() if self._cases else None
        if anchor is None and is_worse and self._is_new_agent:
            anchor = ""  # Null would stand for the old agent, which the file goes on naming.
        for case in self._cases:
            if fresh := self._new_entry(case, anchor):
                name = case.planned.case.id
                log.debug("The new entry of %s is %d/%d.", name, fresh.passes, fresh.trials)
                entries[name] = fresh
        return entries

    def _kept_entry(
        self,
        case: MeasuredCase,
        entry: Entry,
        trials: list[Observation],
        moved: list[str],
        is_worse: bool,
    ) -> Entry:
        """Return an entry that the agent has met, with any trials that it lacked and new means."""
        bound = case.planned.case
        lacking = trials_for_entry(bound) - entry.trials
        if lacking > 0:
            longer = extended(entry, trials[:lacking])
            if materially_lower(entry, longer):
                self.notes.append(
                    f"{bound.id} stays at {entry.passes}/{entry.trials}: more trials would "
                    f"lower it to {longer.passes}/{longer.trials}."
                )
            else:
                entry = longer
        if case.planned.change == "edited" or self._may_grow:
            moved = list(Growth.model_fields)
        elif is_worse or not self._is_new_agent:
            return entry
        fingerprint = self._plan.head.fingerprints.case(bound)
        return with_new_means(entry, trials, moved).model_copy(update={"fingerprint": fingerprint})

    def _new_entry(self, case: MeasuredCase, anchor: str | None) -> Entry | None:
        """Return a new entry for a case that has none to keep or has improved, or else None."""
        planned = case.planned
        kept, wanted = planned.entry, trials_for_entry(planned.case)
        listed = self._improved.get(planned.case.id, []) if kept else case.evidence.change
        trials = measured(listed)[:wanted]
        if len(trials) < wanted or (kept and any(seen.outcome == "violation" for seen in listed)):
            return None
        entry = entry_of(trials, self._plan.head.fingerprints.case(planned.case), anchor)
        if kept and entry.passes * kept.trials <= kept.passes * entry.trials:
            return None
        was = self._old.cases.get(planned.entry_id)
        failed = bool(was and (was.ever_failed or was.passes < was.trials))
        return entry.model_copy(update={"ever_failed": failed and entry.passes == entry.trials})
