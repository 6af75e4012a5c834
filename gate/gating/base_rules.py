"""Planning a check under the base's rules, so that a change cannot grade itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.checks.words import describe
from gate.errors import InputError
from gate.gating import changes, weakening
from gate.gating.claims import added_claims
from gate.gating.finding_ids import FindingId, content_hash
from gate.gating.opened import (
    OpenedFiles,
    PathHashes,
    has_measured,
    knows_opened_files,
    paths_of,
    suite_code,
)
from gate.gating.pairing import CasePair, CaseVersions, paired
from gate.gating.plan import MatchedFinding, Plan
from gate.gating.planned_cases import BaseAgent, CaseMatcher
from gate.gating.renames import undeclared_rename
from gate.records.baseline import Baseline
from gate.records.result import Finding, SuiteChange
from gate.repo.checkout import Checkout, changed_files
from gate.repo.history import History
from gate.syntax.wording import listed
from gate.verdict.entries import materially_lower


def plan_under_base_rules(
    plan: Plan, base: Checkout, commit: str, history: History, new_baseline: Baseline | None
) -> Plan:
    """Add to `plan` the cases of both commits, the base's agent, and what the change weakens.

    `plan` holds the base's policy and baseline, and `new_baseline` is the change's.
    """
    head, fingerprints, acceptances = plan.head, plan.head.fingerprints, plan.acceptances
    pairs = paired(base.suite, head.suite)
    matcher = CaseMatcher(plan.baseline, fingerprints)
    entry_ids = matcher.entry_ids(base.suite.cases)

    removals = weakening.Removals(base.suite, head.suite, fingerprints, describe)
    shared = removals.of_shared_must_nots()
    dropped = [rule for rule, finding in shared.items() if acceptances.match(finding)]
    weakened = [
        *shared.values(),
        *weakening.loosened_settings(base.suite.config, head.suite.config),
        *removals.of_cases(pairs),
        *_forgotten_paths(head, plan.baseline, new_baseline),
        *weakening.added_suite_drift(plan.baseline, new_baseline),
    ]
    rename = undeclared_rename(pairs, head.suite.config)
    if rename and not acceptances.match(rename):
        # Every case that uses the tool would fail, so trials and other findings would be noise.
        skipped = "No trial was run, since a tool seems to have been renamed."
        return replace(plan, base=base, findings=(MatchedFinding(rename, None),), skipped=skipped)
    weakened += [rename] if rename else []

    obstacle = history.why_not_runnable(base)
    version = None if obstacle else history.use_as_base(history.version_of(base, commit))
    base_agent = _base_agent(base, commit, plan.baseline, runs=version is not None)
    data_changes = list(_data_changes(base, head, plan.baseline, new_baseline))
    edits_data = bool(data_changes) or _may_edit_unknown_data(base, head, plan.baseline)
    versions = CaseVersions(base.suite, head.suite, fingerprints, dropped, edits_data=edits_data)
    cases = (
        planned
        for pair in pairs
        for planned in matcher.against_base(
            pair, entry_ids[pair.before.id] if pair.before else None, versions, base_agent
        )
    )
    note = f"The base's agent was not run, because {obstacle}. Stored counts stand in for it."
    return replace(
        plan,
        base=base,
        base_agent=version,
        cases=tuple(cases),
        findings=(
            *(MatchedFinding(finding, acceptances.match(finding)) for finding in weakened),
            *_lowered_entries(plan, new_baseline, pairs, entry_ids, bool(base.suite.locked)),
        ),
        claims=tuple(added_claims(plan.baseline, new_baseline, pairs, entry_ids)),
        notes=(note,) if obstacle else (),
        suite_changes=(
            *changes.suite_changes(base.suite, head.suite, pairs, fingerprints, describe),
            *data_changes,
            *changes.baseline_changes(plan.baseline, new_baseline),
        ),
        agent_changes=tuple(changes.agent_changes(base, head)),
    )


def unreadable_base(name: str, error: Exception) -> Finding:
    cause = str(error.problems[0] if isinstance(error, InputError) else error).split("\n")[0]
    return Finding(
        kind="error",
        subject="base",
        blocks=True,
        id=str(FindingId("base", "error", content_hash("unreadable"))),
        message=f"The base, {name[:12]}, cannot be read, so it cannot judge this change.",
        detail=cause,
        help="Fetch the commit if the clone lacks it. If its config is broken, repair that here.",
    )


def _base_agent(base: Checkout, commit: str, baseline: Baseline | None, *, runs: bool) -> BaseAgent:
    if baseline and has_measured(baseline, base):
        return BaseAgent(runs, True, {commit, baseline.commit, None})
    return BaseAgent(runs, False, {commit})


def _data_changes(
    base: Checkout, head: Checkout, *baselines: Baseline | None
) -> Iterator[SuiteChange]:
    """Yield the change's edits to files that a Python world or check is known to read."""
    before, now = PathHashes(base), PathHashes(head)
    read = {path for each in baselines if each for path in paths_of(each.opened, "suite")}
    for path in sorted(read):
        if before.of(path) not in (None, now.of(path)):
            yield SuiteChange(
                change="edited" if now.of(path) else "removed",
                what="file",
                name=path,
                detail="read by a world or check",
            )


def _may_edit_unknown_data(base: Checkout, head: Checkout, baseline: Baseline | None) -> bool:
    """Return whether a changed file may be read by a world or check that was not measured."""
    cases = [case for case in base.suite.cases if suite_code(case)]
    if not cases or (
        baseline
        and knows_opened_files(baseline, base, cases)
        and not PathHashes(base).outdated(baseline.opened, "suite")
    ):
        return False
    loaded = {
        each.name(file) for each in (base, head) for file in (each.suite.path, *each.suite.files)
    }
    is_watched = head.is_fingerprinted if head.suite.config.watch else head.is_program
    return not all(
        path in loaded or head.is_record(path) or is_watched(path)
        for path in changed_files(base.files, head.files)
    )


def _forgotten_paths(
    head: Checkout, old: Baseline | None, new: Baseline | None
) -> Iterator[Finding]:
    """Yield a finding if the baseline loses opened files, whose changes could then be skipped."""
    if not (old and old.opened):
        return
    kept, files = (new and new.opened) or {}, OpenedFiles(head)
    lost = [
        path
        for path, readers in sorted(old.opened.items())
        if any(by not in kept.get(path, {}) and files.is_needed(by, path) for by in readers)
    ]
    if lost:
        yield Finding(
            kind="lowered-baseline",
            subject="opened",
            blocks=True,
            id=str(FindingId("opened", "lowered-baseline", content_hash(lost))),
            message=f"The baseline no longer says that Python code opens {listed(lost)}.",
        )


def _lowered_entries(
    plan: Plan,
    new: Baseline | None,
    pairs: Sequence[CasePair],
    entry_ids: dict[str, str],
    has_unopened_cases: bool,
) -> Iterator[MatchedFinding]:
    """Yield a finding for each edit to the baseline file that makes the gate easier to pass."""
    old, acceptances = plan.baseline, plan.acceptances
    if old is None or old == new:
        return
    cases = {entry_ids[pair.before.id]: pair for pair in pairs if pair.before}
    if has_unopened_cases:
        cases = {name: CasePair(None, None) for name in old.cases} | cases
    lowered = weakening.lowered_entries(old, new, cases, plan.head.fingerprints, materially_lower)
    for name, finding in lowered:
        yield MatchedFinding(finding, acceptances.allowing_lower_entry(old, name, finding.case))
    if not acceptances.allows_growth(old):
        for finding in weakening.raised_means(old, new, plan.policy.growth):
            yield MatchedFinding(finding, acceptances.match(finding))
