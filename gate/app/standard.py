"""The standard that a change is held to: its own files, or with a base commit the base's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.app.bench import Bench
from gate.app.history import History
from gate.app.keeper import holdout_key
from gate.app.options import CheckOptions
from gate.app.settle import Contest, contest_of
from gate.baselines.store import read_baseline
from gate.errors import InputError, Unmeasured
from gate.records.acceptance import Acceptance
from gate.records.baseline import Baseline
from gate.records.case import BoundCase
from gate.records.policy import Policy
from gate.records.result import AgentChange, Finding, SuiteChange
from gate.repo.checkout import Checkout
from gate.scoring.words import describe
from gate.trust import changes, weakening
from gate.trust.acceptances import accepts_growth, bindings, read_acceptances
from gate.trust.binding import Binding, mark_of
from gate.trust.ledger import Ledger
from gate.trust.pairing import Pair, Versions, paired
from gate.verdict.bars import materially_lower


@dataclass(frozen=True, slots=True)
class Books:
    """What one commit has on record."""

    baseline: Baseline | None
    acceptances: list[Acceptance]

    @classmethod
    def read(cls, root: Path) -> "Books":
        return cls(read_baseline(root), read_acceptances(root))


@dataclass(slots=True)
class Standard:
    policy: Policy
    ledger: Ledger
    contests: list[Contest]
    base: Checkout | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    suite_changes: list[SuiteChange] = field(default_factory=list)
    agent_changes: list[AgentChange] = field(default_factory=list)


def own_standard(bench: Bench, books: Books) -> Standard:
    """With no base, an acceptance is taken to belong to the agent that it was written for."""
    agent = bench.sides["change"].fingerprint
    own = [each for each in books.acceptances if each.agent in (agent, None) and _is_fresh(each)]
    merged = [each for each in books.acceptances if each not in own]
    ledger = Ledger(merged, own, lambda: True)
    return Standard(bench.suite.config.policy, ledger, _stored_contests(bench, books.baseline))


def _is_fresh(acceptance: Acceptance) -> bool:
    """One for no known agent must not go on excusing violations or errors for ever."""
    kinds = {binding.kind for binding in bindings(acceptance)}
    return acceptance.agent is not None or not (
        acceptance.unmeasured or kinds & {"violation", "error"}
    )


def _stored_names(bench: Bench, cases: list[BoundCase]) -> dict[str, str]:
    """Each case's id in the bench's baseline, which a renaming may not have reached yet."""
    entries = bench.baseline.cases if bench.baseline else {}
    names = {case.id: case.id for case in cases}
    orphans = {entry.fingerprint: name for name, entry in entries.items() if name not in names}
    for case in cases:
        if orphans and case.id not in entries:
            names[case.id] = orphans.pop(bench.fingerprints.case(case), case.id)
    return names


def _stored_contests(bench: Bench, baseline: Baseline | None) -> list[Contest]:
    bench.baseline = baseline
    entries = baseline.cases if baseline else {}
    names = _stored_names(bench, bench.suite.cases)
    contests = []
    for case in bench.suite.cases:
        name = names[case.id]
        contest = contest_of(case, entries.get(name))
        contest.stored_as = name
        if name not in entries:
            contest.change = "new" if baseline else None
        elif name != case.id or entries[name].fingerprint != bench.fingerprints.case(case):
            contest.change = "renamed" if name != case.id else "edited"
        contests.append(contest)
    return contests


def base_standard(
    bench: Bench, history: History, commit: str, books: Books, options: CheckOptions
) -> Standard:
    export = history.export(commit)
    policy = bench.suite.config.policy
    if export.config is None:
        ledger = Ledger([], books.acceptances, lambda: policy.solo or options.approved())
        note = "The base has no gate here, so this change's own files set the standard."
        return Standard(policy, ledger, _stored_contests(bench, books.baseline), notes=[note])
    earlier = Books(None, [])
    try:
        earlier = replace(earlier, acceptances=read_acceptances(export.config.parent))
        earlier = replace(earlier, baseline=read_baseline(export.config.parent))
        base = history.load(export, holdout_key())
    except (InputError, Unmeasured) as error:
        ledger = _ledger(earlier, books, False, policy.solo, options)
        finding = ledger.judge(unreadable_base(commit, error))
        contests = _stored_contests(bench, earlier.baseline or books.baseline)
        return Standard(
            policy.model_copy(update={"report_only": False}), ledger, contests, findings=[finding]
        )
    ledger = _ledger(earlier, books, base.suite.config.policy.solo, policy.solo, options)
    bench.baseline = earlier.baseline
    bench.recipients = base.suite.config.holdout.recipients or bench.recipients
    history.enter("base", base)
    return _Comparison(bench, base, ledger, options).standard(commit, history.obstacle(base), books)


def unreadable_base(name: str, error: Exception) -> Finding:
    cause = str(error.problems[0] if isinstance(error, InputError) else error).split("\n")[0]
    return Finding(
        kind="error",
        subject="base",
        blocks=True,
        id=str(Binding("base", "error", mark_of("unreadable"))),
        message=f"The base, {name[:12]}, cannot be read, so it cannot judge this change.",
        detail=cause,
    )


def _ledger(
    earlier: Books, books: Books, solo: bool, wants_solo: bool, options: CheckOptions
) -> Ledger:
    own = [each for each in books.acceptances if each not in earlier.acceptances]
    return Ledger(
        earlier.acceptances,
        own,
        lambda: solo or (wants_solo and options.by_admin()) or options.approved(),
    )


class _Comparison:
    """A readable base beside the change."""

    def __init__(self, bench: Bench, base: Checkout, ledger: Ledger, options: CheckOptions) -> None:
        self._bench, self._base, self._ledger, self._options = bench, base, ledger, options
        self._prints = bench.fingerprints
        self._pairs = paired(base.suite, bench.suite)
        self._stored_as = _stored_names(bench, base.suite.cases)

    def standard(self, commit: str, obstacle: str | None, books: Books) -> Standard:
        base, change, ledger = self._base.suite, self._bench.suite, self._ledger
        removals = weakening.Removals(base, change, self._prints, describe)
        shared = {rule: ledger.judge(f) for rule, f in removals.of_shared_must_nots().items()}
        dropped = [rule for rule, finding in shared.items() if finding.acceptance]
        versions = Versions(base, change, self._prints, dropped)
        contests = [
            contest
            for pair in self._pairs
            if pair.now
            for contest in self._contests(
                pair.now, pair.before, versions, None if obstacle else commit
            )
        ]
        weakened = [
            *weakening.loosened_settings(base.config, change.config),
            *removals.of_cases(self._pairs),
        ]
        edits = changes.suite_changes(base, change, self._pairs, self._prints, describe)
        standard = Standard(base.config.policy, ledger, contests, self._base)
        standard.findings = [*shared.values(), *map(self._judged, weakened), *self._lowered(books)]
        standard.suite_changes = [
            *edits,
            *changes.baseline_changes(self._bench.baseline, books.baseline),
        ]
        standard.agent_changes = list(changes.agent_changes(self._base, self._bench.checkout))
        if obstacle:
            standard.notes.append(
                f"The base's agent was not run, because {obstacle}. Stored counts stand in for it."
            )
        return standard

    def _judged(self, finding: Finding) -> Finding:
        if finding.subject == weakening.SOLO and self._options.by_admin():
            turned_on = {"blocks": False, "accepted": True, "acceptance": "Turned on by an admin."}
            return finding.model_copy(update=turned_on)
        return self._ledger.judge(finding)

    def _lowered(self, books: Books) -> Iterator[Finding]:
        old = self._bench.baseline
        if old is None or old == books.baseline:
            return
        cases = {self._stored_as[pair.before.id]: pair for pair in self._pairs if pair.before}
        if self._base.suite.locked:
            cases = {name: Pair(None, None) for name in old.cases} | cases
        lowered = weakening.lowered_entries(
            old, books.baseline, cases, self._prints, materially_lower
        )
        for name, finding in lowered:
            yield self._ledger.apply(finding, self._ledger.backing(old, name, finding.case))
        limits = self._base.suite.config.policy.growth
        if not accepts_growth([*self._ledger.merged, *self._ledger.own], old):
            yield from map(self._ledger.judge, weakening.raised_means(old, books.baseline, limits))

    def _contests(
        self, now: BoundCase, before: BoundCase | None, versions: Versions, commit: str | None
    ) -> list[Contest]:
        """The case as the base has it, and as the change has it if that differs.

        Earlier agents are only ever given the base's version. So a case that passed before has
        to pass in both.
        """
        if before is None:
            contest = contest_of(versions.of_change(now), None)
            contest.change = "new"
            return [contest]
        of_base = versions.of_base(now, before)
        first = self._contest(of_base, now, before, commit)
        first.renamed, first.formerly = versions.renamed, versions.for_earlier_agents(now, before)
        if not versions.differ(now, of_base):
            first.change = "renamed" if now.id != before.id else None
            return [first]
        edited = self._contest(versions.of_change(now), now, before, commit)
        edited.formerly = first.formerly
        first.change = edited.change = "edited"
        first.earlier, first.evidence.id = True, f"{now.id}\0earlier"
        return [first, edited]

    def _contest(
        self, case: BoundCase, now: BoundCase, before: BoundCase, commit: str | None
    ) -> Contest:
        baseline, name = self._bench.baseline, self._stored_as[before.id]
        stored = baseline.cases.get(name) if baseline else None
        contest = contest_of(case, stored)
        contest.stored_as, evidence = name, contest.evidence
        evidence.least_trials = max(now.case.trials or 1, before.case.trials or 1)
        evidence.critical = now.case.critical or before.case.critical
        evidence.base_runs = commit is not None
        if commit and baseline and stored and stored.fingerprint == self._prints.case(before):
            measured_base = baseline.agent == self._bench.sides["base"].fingerprint
            evidence.base_measured = measured_base
            if stored.anchor == commit or (
                measured_base and stored.anchor in (None, baseline.commit)
            ):
                evidence.anchor_runs = "as-base"
            elif stored.anchor:
                evidence.anchor_runs = "apart"
        return contest
