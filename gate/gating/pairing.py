"""Matching the change's cases with the base's, and building the versions that judge the change."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from gate.gating.opened import suite_code
from gate.records.case import BoundCase, Suite
from gate.records.checks import Check, RunCheck, of_kind, with_tools_renamed
from gate.records.config import Config
from gate.records.world import World
from gate.repo.fingerprints import Fingerprints, code_references, fingerprint_of, is_judged


class CasePair(NamedTuple):
    """A case of the change and the same case on the base. Either is None if it is not there."""

    now: BoundCase | None
    before: BoundCase | None


def paired(base: Suite, change: Suite) -> list[CasePair]:
    """Pair cases by id and then by content, so that moving or renaming one is not a removal."""
    # The set is part of the key, or a scenario that took an opaque id would show that case.
    earlier = {(case.set, case.id): case for case in base.cases}
    found = {
        case.id: earlier.pop(key)
        for case in change.cases
        if (key := (case.set, case.id)) in earlier
    }
    unclaimed: defaultdict[str, list[BoundCase]] = defaultdict(list)
    for case in earlier.values():
        unclaimed[fingerprint_of(case.case)].append(case)
    for case in change.cases:
        if earlier and case.id not in found and (same := unclaimed[fingerprint_of(case.case)]):
            match = same.pop(0)
            found[case.id] = earlier.pop((match.set, match.id))
    kept = [CasePair(case, found.get(case.id)) for case in change.cases]
    return [*kept, *(CasePair(None, case) for case in earlier.values())]


def new_renames(base: Config, change: Config) -> dict[str, str]:
    """Return the renamings of tools that this change declares."""
    declared = change.renamed_tools.items()
    return {old: new for old, new in declared if base.renamed_tools.get(old) != new}


class CaseVersions:
    """Builds each version of a case under the union of both suites' global must-nots.

    A must-not that needs code or a judge can be evaluated only from its own commit's files, so it
    stays with that commit's version, and a change that adds one runs every case in both.
    `dropped` holds the rules of the base whose removal has been accepted. `edits_data` says that
    the change may have edited a file which a Python world or check reads.
    """

    def __init__(
        self,
        base: Suite,
        change: Suite,
        fingerprints: Fingerprints,
        dropped: Collection[str],
        *,
        edits_data: bool,
    ) -> None:
        self._fingerprints, self._edits_data = fingerprints, edits_data
        self.renamed = new_renames(base.config, change.config)
        restored = {new: old for old, new in self.renamed.items()}
        kept = [c for c in base.config.must_not if fingerprints.rule(c, base.root) not in dropped]
        self._base_config = self._union(base, kept, change, change.config.must_not, restored)
        self._change_config = self._union(change, change.config.must_not, base, kept, self.renamed)
        base_rules = {fingerprints.rule(check, base.root) for check in kept}
        self._adds_own_files = any(
            _needs_own_files(check)
            and (
                fingerprints.rule(check, change.root) not in base_rules
                or _other_judge(check, base, change)
            )
            for check in change.config.must_not
        )
        self._worlds: dict[tuple[int, int], World] = {}

    def _union(
        self,
        suite: Suite,
        own: list[Check],
        other: Suite,
        others: list[Check],
        names: Mapping[str, str],
    ) -> Config:
        have = {self._fingerprints.rule(check, suite.root) for check in own}
        carried = [
            with_tools_renamed(check, names) for check in others if not _needs_own_files(check)
        ]
        added = [
            check for check in carried if self._fingerprints.rule(check, other.root) not in have
        ]
        return suite.config.model_copy(update={"must_not": [*own, *added]})

    def of_change(self, now: BoundCase) -> BoundCase:
        return replace(now, config=self._change_config)

    def for_earlier_agents(self, now: BoundCase, before: BoundCase) -> BoundCase:
        """Return the base's case, under the id and at the location that it has now."""
        return replace(
            before, id=now.id, set=now.set, location=now.location, config=self._base_config
        )

    def of_base(self, now: BoundCase, before: BoundCase) -> BoundCase:
        """Return the base's case, with any tools that the change added and their state."""
        key = id(before.world), id(now.world)
        if key not in self._worlds:
            self._worlds[key] = self._with_added_tools(before.world, now.world)
        return replace(self.for_earlier_agents(now, before), world=self._worlds[key])

    def differ(self, now: BoundCase, of_base: BoundCase) -> bool:
        if self._adds_own_files or (self._edits_data and suite_code(now)):
            return True
        return self._fingerprints.own(now) != self._fingerprints.own(of_base)

    def _with_added_tools(self, before: World, now: World) -> World:
        taken = {*before.tools, *self.renamed.values()}
        added = {name: tool for name, tool in now.tools.items() if name not in taken}
        if not added or before.runs_code or now.runs_code:
            return before
        tools, state = before.tools | added, now.state | before.state
        return before.model_copy(update={"tools": tools, "state": state})


def _needs_own_files(check: Check) -> bool:
    return bool(code_references([check]) or of_kind(RunCheck, [check])) or is_judged([check])


def _other_judge(check: Check, base: Suite, change: Suite) -> bool:
    return is_judged([check]) and base.config.judge != change.config.judge
