"""Making the plan for `gate check` and for `gate baseline`."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from gate.errors import InputError, Unmeasured
from gate.gating.acceptances import AcceptanceSet, ids_in
from gate.gating.base_rules import plan_under_base_rules, unreadable_base
from gate.gating.entries import trials_for_entry
from gate.gating.opened import PathHashes, has_measured, paths_of, suite_code
from gate.gating.plan import MatchedFinding, Plan, PlannedCase
from gate.gating.planned_cases import BaseAgent, CaseMatcher, with_base_agent
from gate.gating.skipping import passed_over, why_run_anyway, why_skipped
from gate.process.environment import holdout_key
from gate.records.acceptance import Acceptance
from gate.records.baseline import Baseline
from gate.records.policy import Growth
from gate.records.requests import AgentVersion, has_draws
from gate.repo.checkout import Checkout, changed_files
from gate.repo.history import History
from gate.store.acceptances import read_acceptances
from gate.store.baseline import BASELINE_FILE, read_baseline
from gate.syntax.trees import digest

log = logging.getLogger(__name__)


class StoredState(NamedTuple):
    """The baseline and the acceptances of one commit."""

    baseline: Baseline | None
    acceptances: list[Acceptance]

    @classmethod
    def read(cls, root: Path) -> Self:
        return cls(read_baseline(root), read_acceptances(root))


@dataclass(frozen=True)
class Planner:
    """Plans a run of the working tree, `head`, which holds `stored`. It runs no trial."""

    head: Checkout
    stored: StoredState
    history: History
    seed: int | None = None
    """The seed that the user asks for. By default each change has its own."""

    @cached_property
    def _baseline(self) -> Baseline | None:
        """The stored baseline. Where a merge left two lines for a case, the suite decides."""
        return self.stored.baseline and _baseline_of(self.head)

    def plan_check(self, base: str | None, *, always: bool = False) -> Plan:
        """Plan `gate check`. With `base`, that commit's rules and agent judge the change.

        `always` runs the cases even if nothing that concerns the gate has changed.
        """
        try:
            plan = self._under_own_rules() if base is None else self._against_base(base, always)
        except Unmeasured as error:
            plan = self._without_readable_base(base or "", error)
        return self._finished(plan)

    def plan_baseline(self, *, always: bool = False, due: Collection[str] = ()) -> Plan:
        """Plan `gate baseline`. `always` also runs the cases for which nothing has changed.

        A case with no entry, or whose lowering is accepted, is measured from scratch. One whose
        agent, world, checks or judge changed is compared with its entry. The rest are not run,
        unless `due` names them.
        """
        same_agent = self._is_measured_agent(self._baseline)
        plan, agent = replace(self._under_own_rules(), same_agent=same_agent), self.head.agent
        old = plan.baseline
        if old and plan.acceptances.allows_growth(old):
            always = True
            plan = replace(plan, policy=plan.policy.model_copy(update={"growth": Growth()}))
        always |= agent.config.agent.traits.changes_outside_git
        if old and PathHashes(self.head).outdated(old.opened, "suite"):
            cases = (
                replace(c, change="edited") if c.entry and suite_code(c.case) else c
                for c in plan.cases
            )
            plan = replace(plan, cases=tuple(cases))
        always |= not plan.same_agent
        wanted, unchanged = [], []
        for planned in plan.cases:
            if measured := self._for_baseline(plan, planned, always or planned.case.id in due):
                wanted.append(measured)
            else:
                unchanged.append(planned)
        plan = replace(plan, cases=tuple(wanted), unchanged=tuple(unchanged))
        if not wanted and not self.head.suite.locked:
            plan = replace(plan, skipped="Nothing that is measured has changed.")
        elif old and any(planned.entry for planned in wanted):
            plan = self._with_last_measured_agent(plan, old)
        return self._finished(plan)

    def _is_measured_agent(self, baseline: Baseline | None) -> bool:
        """Return whether the working tree's agent is provably the one that `baseline` measured."""
        return bool(
            baseline
            and has_measured(baseline, self.head)
            and not self.history.changed_since(baseline)
        )

    def _under_own_rules(self) -> Plan:
        """Plan every case against the working tree's own baseline and policy."""
        # With no base to compare with, an acceptance belongs to the agent it was written for.
        fingerprint, acceptances = self.head.agent.fingerprint, self.stored.acceptances
        added = [each for each in acceptances if _is_for_agent(each, fingerprint)]
        merged = [each for each in acceptances if each not in added]
        return self._against(self._baseline, AcceptanceSet.in_force(merged, added))

    def _against(self, baseline: Baseline | None, acceptances: AcceptanceSet) -> Plan:
        suite = self.head.suite
        self._count_opened_as_agent(baseline)
        cases = CaseMatcher(baseline, self.head.fingerprints).against_baseline(suite.cases)
        return Plan(
            head=self.head,
            cases=tuple(cases),
            policy=suite.config.policy,
            baseline=baseline,
            acceptances=acceptances,
        )

    def _count_opened_as_agent(self, baseline: Baseline | None) -> None:
        self.head.opened.update(paths_of(baseline.opened if baseline else None, "agent"))

    def _against_base(self, ref: str, always: bool) -> Plan:
        head, commit = self.head, self.history.resolve(ref)
        base_files = self.history.snapshot(commit)
        changed = changed_files(base_files, head.files)
        log.debug("The base is %.12s, from which %d files differ.", commit, len(changed))
        skipped = None if always else why_skipped(head, changed)
        others = [path for path in changed if not head.is_record(path)]
        has_own_rules = bool(skipped) and others == changed
        plan = self._under_own_rules() if has_own_rules else self._under_rules_of(commit)
        notes: tuple[str, ...] = ()
        if skipped and others:
            reason = why_run_anyway(head, base_files, plan.baseline)
            notes = (reason or passed_over(head, others),)
            if reason:
                skipped, plan = None, self._under_rules_of(commit) if has_own_rules else plan
        notes += plan.notes
        if head.repository and head.commit and head.repository.is_behind(commit):
            notes += (
                "The base has commits that this checkout lacks, so what they add looks removed. "
                "Merge the base in first.",
            )
        skipped = skipped or plan.skipped
        same_agent = (
            not skipped
            and all(map(head.is_suite_file, others))
            and self._is_measured_agent(plan.baseline)
        )
        return replace(
            plan, base_commit=commit, skipped=skipped, same_agent=same_agent, notes=notes
        )

    def _without_readable_base(self, ref: str, error: Unmeasured) -> Plan:
        """Plan for a base that git cannot give. No trial is paid for until that is accepted."""
        plan = self._against(self._baseline, self._split_by([]))
        finding = unreadable_base(ref, error)
        acceptance = plan.acceptances.match(finding)
        report_only = plan.policy.report_only and not self._edits_config(ref)
        return replace(
            plan,
            policy=plan.policy.model_copy(update={"report_only": report_only}),
            approver="reviewer-or-admin" if plan.policy.solo else "reviewer",
            findings=(MatchedFinding(finding, acceptance),),
            skipped=None if acceptance else "No trial was run, since the base cannot be read.",
        )

    def _edits_config(self, ref: str) -> bool:
        """Return whether the config is known to differ from the base's."""
        name = self.head.name(self.head.suite.path)
        try:
            return (
                self.history.snapshot(self.history.resolve(ref)).get(name) != self.head.files[name]
            )
        except Unmeasured:
            return False

    def _under_rules_of(self, commit: str) -> Plan:
        """Plan under the base's rules, or under the change's own if the base has none to read."""
        export, solo = self.history.export(commit), self.head.suite.config.policy.solo
        if export.config is None:
            acceptances = AcceptanceSet.in_force([], self.stored.acceptances)
            plan = self._against(self._baseline, acceptances)
            return replace(
                plan,
                cases=tuple(replace(planned, unknown_before=False) for planned in plan.cases),
                approver="not-needed" if solo else "reviewer",
                notes=("The base has no gate here, so this change's own files set the rules.",),
            )
        merged: list[Acceptance] = []
        baseline = None
        try:
            merged = read_acceptances(export.config.parent)
            baseline = read_baseline(export.config.parent)
            base = self.history.load(export, holdout_key())
        except (InputError, Unmeasured) as error:
            plan = self._against(baseline or self._baseline, self._split_by(merged))
            finding = unreadable_base(commit, error)
            return replace(
                plan,
                policy=plan.policy.model_copy(update={"report_only": False}),
                approver="reviewer-or-admin" if solo else "reviewer",
                findings=(MatchedFinding(finding, plan.acceptances.match(finding)),),
            )
        baseline, policy = baseline and _baseline_of(base), base.suite.config.policy
        self._count_opened_as_agent(baseline)
        plan = Plan(
            head=self.head,
            cases=(),
            policy=policy,
            baseline=baseline,
            acceptances=self._split_by(merged),
            approver="not-needed" if policy.solo else "reviewer-or-admin" if solo else "reviewer",
        )
        return plan_under_base_rules(plan, base, commit, self.history, self._baseline)

    def _split_by(self, merged: list[Acceptance]) -> AcceptanceSet:
        added = [each for each in self.stored.acceptances if each not in merged]
        return AcceptanceSet.in_force(merged, added)

    def _for_baseline(self, plan: Plan, planned: PlannedCase, always: bool) -> PlannedCase | None:
        """Return the case as a baseline run measures it, or None if it need not be run."""
        planned = replace(planned, unknown_before=False)  # This run is what finds out.
        old, entry, wanted = plan.baseline, planned.entry, trials_for_entry(planned.case)
        may_be_lowered = bool(
            old and plan.acceptances.allowing_lower_entry(old, planned.entry_id, planned.case.id)
        )
        # A baseline run records faults that are known or accepted, and fails only on new ones.
        known_faults = may_be_lowered or old is None or bool(entry and entry.violations)
        if entry is None or may_be_lowered:
            return replace(planned, entry=None, least_trials=wanted, known_faults=known_faults)
        if always or entry.trials < wanted or planned.change == "edited":
            least = max(planned.least_trials, wanted - entry.trials)
            return replace(planned, least_trials=least, known_faults=known_faults)
        return None

    def _with_last_measured_agent(self, plan: Plan, old: Baseline) -> Plan:
        """Return the plan with the agent of the last baseline run as its base, if that can run."""
        agent: AgentVersion | None = self.head.agent
        if plan.same_agent and not self.head.agent.config.agent.traits.runs_from_export:
            return plan
        if not plan.same_agent or self._may_read_changed_file(old):
            found = map(self.history.agent_at, self._commits_near(old))
            agent = next((each for each in found if each and self._was_measured(each, old)), None)
        if agent is None:
            note = "The agent that was last measured cannot be run. Stored counts stand in for it."
            return replace(plan, notes=(*plan.notes, note))
        base_agent = BaseAgent(True, True, {None, agent.commit or old.commit})
        # An edited case keeps to its stored counts: if both agents fail it, that is no drift.
        cases = (
            with_base_agent(each, base_agent) if each.entry and each.change != "edited" else each
            for each in plan.cases
        )
        return replace(plan, cases=tuple(cases), base_agent=self.history.use_as_base(agent))

    def _may_read_changed_file(self, old: Baseline) -> bool:
        """Return whether a program may read, unseen, a file that has changed since `old`.

        The working tree then cannot stand for the measured agent, or a break would pass for drift.
        """
        head = self.head
        if head.suite.config.agent.traits.defined_by_config or not old.commit:
            return False
        try:
            then = self.history.snapshot(self.history.resolve(old.commit))
        except Unmeasured:
            return False
        changed = changed_files(then, head.files)
        return not all(head.is_record(path) or head.is_suite_file(path) for path in changed)

    def _was_measured(self, agent: AgentVersion, old: Baseline) -> bool:
        if agent.fingerprint != old.agent or not agent.commit:
            return False
        hashes = PathHashes(self.head, self.history.snapshot(agent.commit))
        return not hashes.outdated(old.opened, "agent")

    def _commits_near(self, old: Baseline) -> list[str]:
        """Return the commits that may hold the baseline's agent, which may be committed later."""
        head = self.head
        if not (head.repository and head.commit):
            return []
        storing = self.history.last_commit_of(head.suite.root / BASELINE_FILE)
        commits = [self.history.changed_since(old), old.commit, storing, head.commit]
        commits += head.repository.parents(head.commit)[:1]
        return list(dict.fromkeys(filter(None, commits)))

    def _finished(self, plan: Plan) -> Plan:
        """Choose the seed, mark the cases that an acceptance names, and log the plan."""
        if not plan.skipped and any(has_draws(planned.case) for planned in plan.cases):
            plan = replace(plan, seed=self._seed_of_change() if self.seed is None else self.seed)
        acceptances, kinds = plan.acceptances, ("regression", "violation", "failure")
        if acceptances.merged or acceptances.added:
            cases = (
                replace(planned, accepted=True)
                if any(acceptances.mentions(plan.finding_id(planned, kind)) for kind in kinds)
                else planned
                for planned in plan.cases
            )
            plan = replace(plan, cases=tuple(cases))
        if log.isEnabledFor(logging.DEBUG):
            _log_plan(plan)
        return plan

    def _seed_of_change(self) -> int:
        """Return a hash of the files. Shards, re-runs and a commit that only accepts share it."""
        files = {
            path: blob for path, blob in self.head.files.items() if not self.head.is_record(path)
        }
        return int(digest(files, 6), 16) + 1


def _is_for_agent(acceptance: Acceptance, fingerprint: str) -> bool:
    if acceptance.agent is not None:
        return acceptance.agent == fingerprint
    # One that names no agent must not go on excusing violations or errors for ever.
    kinds = {found.kind for found in ids_in(acceptance)}
    return not (acceptance.unmeasured or kinds & {"violation", "error"})


def _baseline_of(checkout: Checkout) -> Baseline | None:
    return read_baseline(
        checkout.suite.root, lambda: set(map(checkout.fingerprints.case, checkout.suite.cases))
    )


def _log_plan(plan: Plan) -> None:
    acceptances = plan.acceptances
    log.debug("The rules come from %s.", "the base" if plan.base else "the working tree")
    log.debug("Acceptances: %d merged, %d added.", len(acceptances.merged), len(acceptances.added))
    if plan.skipped:
        log.debug("No trial is planned. %s", plan.skipped)
        return
    for planned in plan.unchanged:
        log.debug("Not planned: %s. Its entry, its case and the agent are as before.", planned.key)
    for planned in plan.cases:
        entry = planned.entry
        facts = [
            f"at least {max(planned.least_trials, plan.policy.trials)} trials",
            f"baseline entry {entry.passes}/{entry.trials}" if entry else "no baseline entry",
            "the base's agent can run" if planned.base_runs else "no base's agent",
            "as the base has it" if planned.earlier else planned.change,
            "critical" if planned.critical else None,
            "an acceptance names it" if planned.accepted else None,
            "its faults are known" if planned.known_faults else None,
        ]
        log.debug("Planned %s: %s.", planned.case.id, ", ".join(filter(None, facts)))
