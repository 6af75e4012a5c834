"""Matching each case with its baseline entry, its version on the base, and the base's agent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gate.gating.pairing import CasePair, CaseVersions
from gate.gating.plan import PlannedCase
from gate.records.baseline import Baseline, Entry
from gate.records.case import BoundCase
from gate.repo.fingerprints import Fingerprints


class BaseAgent(NamedTuple):
    """What is known about the base's agent."""

    runs: bool
    is_baselines_agent: bool
    """Whether it is the agent that the last baseline run measured."""
    anchors: Collection[str | None]
    """The values of `Entry.anchor` that stand for this same agent."""


class CaseMatcher:
    """Plans cases against one baseline."""

    def __init__(self, baseline: Baseline | None, fingerprints: Fingerprints) -> None:
        self._baseline, self._fingerprints = baseline, fingerprints
        self._entries = baseline.cases if baseline else {}

    def entry_ids(self, cases: Sequence[BoundCase]) -> dict[str, str]:
        """Return each case's id in the baseline. A renamed case is found by its fingerprint."""
        ids = {case.id: case.id for case in cases}
        orphans = {entry.fingerprint: id_ for id_, entry in self._entries.items() if id_ not in ids}
        for case in cases:
            if orphans and case.id not in self._entries:
                ids[case.id] = orphans.pop(self._fingerprints.case(case), case.id)
        return ids

    def against_baseline(self, cases: Sequence[BoundCase]) -> Iterator[PlannedCase]:
        """Plan each case against its baseline entry alone.

        With no base to look at, a case that the baseline lacks may have passed before.
        """
        entry_ids = self.entry_ids(cases)
        for case in cases:
            entry_id = entry_ids[case.id]
            planned = _planned(case, entry_id, self._entries.get(entry_id))
            if planned.entry is None:
                yield replace(
                    planned, change="new" if self._baseline else None, unknown_before=True
                )
            elif entry_id != case.id:
                yield replace(planned, change="renamed")
            elif planned.entry.fingerprint != self._fingerprints.case(case):
                yield replace(planned, change="edited", unknown_before=True)
            else:
                yield planned

    def against_base(
        self,
        pair: CasePair,
        entry_id: str | None,
        versions: CaseVersions,
        base_agent: BaseAgent,
    ) -> list[PlannedCase]:
        """Plan a case as the base has it and, if that differs, also as the change has it.

        Earlier agents are only given the base's version. So a case that passed before has to pass
        in both versions.
        """
        now, before = pair.now, pair.before
        if now is None:
            return []
        if before is None or entry_id is None:
            return [replace(_planned(versions.of_change(now), now.id, None), change="new")]
        entry = self._entries.get(entry_id)
        describes_case = bool(entry and entry.fingerprint == self._fingerprints.case(before))
        shared = PlannedCase(
            versions.of_base(now, before),
            entry_id,
            entry,
            least_trials=max(now.case.trials or 1, before.case.trials or 1),
            critical=now.case.critical or before.case.critical,
            base_case=versions.for_earlier_agents(now, before),
            base_runs=base_agent.runs,
            unknown_before=not (describes_case and base_agent.is_baselines_agent),
        )
        if base_agent.runs and describes_case:
            shared = with_base_agent(shared, base_agent)
        as_on_base = replace(shared, renamed_tools=versions.renamed)
        if not versions.differ(now, shared.case):
            return [replace(as_on_base, change="renamed") if now.id != before.id else as_on_base]
        return [
            replace(as_on_base, change="edited", earlier=True),
            replace(shared, change="edited", case=versions.of_change(now)),
        ]


def with_base_agent(planned: PlannedCase, base_agent: BaseAgent) -> PlannedCase:
    """Return the case with the base's agent to run on it. Its entry must still describe it."""
    assert planned.entry
    anchor = planned.entry.anchor
    return replace(
        planned,
        base_runs=True,
        base_measured=base_agent.is_baselines_agent,
        anchor_runs="as-base" if anchor in base_agent.anchors else "apart" if anchor else "no",
    )


def _planned(case: BoundCase, entry_id: str, entry: Entry | None) -> PlannedCase:
    return PlannedCase(case, entry_id, entry, case.case.trials or 1, case.case.critical)
