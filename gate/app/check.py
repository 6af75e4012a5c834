"""`gate check`: did this change make the agent worse?"""

import shlex
from collections.abc import Iterator
from typing import Any

from gate.app.bench import Bench, load, open_bench, unopened
from gate.app.history import History
from gate.app.options import CheckOptions, Progress
from gate.app.outcomes import binding_for, changes_own, conclude
from gate.app.settle import settle
from gate.app.standard import Books, Standard, base_standard, own_standard, unreadable_base
from gate.errors import Unmeasured
from gate.process.reaper import scratch_folder
from gate.records.result import CaseResult, Finding, Result, Run
from gate.repo.checkout import Checkout, changed_files
from gate.trust.acceptances import is_outage
from gate.trust.binding import faults_of
from gate.trust.leaks import HeldOutText, only_scenarios_improved

__all__ = ["CheckOptions", "check"]

_MOST_IDS = 12
_LARGEST_TEXT = 2**21


def check(options: CheckOptions, progress: Progress) -> Run:
    """Measure the change, write the reports, and return them. Raises `InputError` before either."""
    suite = load(options)
    books = Books.read(suite.root)
    with open_bench(suite, options, progress) as bench:
        if options.base is None:
            return bench.publish(_measured(bench, own_standard(bench, books), None))
        with scratch_folder() as folder:
            return bench.publish(_against_base(bench, History(bench, folder), books, options))


def _against_base(bench: Bench, history: History, books: Books, options: CheckOptions) -> Result:
    assert options.base
    try:
        commit = history.resolve(options.base)
        changed = changed_files(history.snapshot(commit), bench.checkout.files)
        reason = None if options.always else _why_not_run(bench.checkout, changed)
        if reason and not any(map(bench.checkout.is_record, changed)):
            standard = own_standard(bench, books)
        else:
            standard = base_standard(bench, history, commit, books, options)
    except Unmeasured as error:
        return bench.result([unreadable_base(options.base, error)], [])
    assert bench.checkout.repository
    if bench.checkout.commit and bench.checkout.repository.is_behind(commit):
        standard.notes.append(
            "The base has commits that this checkout lacks, so what they add looks removed. "
            "Merge the base in first."
        )
    if reason:
        return _result(bench, standard, standard.findings, [], base=commit, skipped=reason)
    return _measured(bench, standard, history, base=commit)


def _why_not_run(checkout: Checkout, changed: list[str]) -> str | None:
    """When in doubt, None."""
    config = checkout.suite.config
    if changed and all(map(checkout.is_record, changed)):
        return "Only the baseline or acceptances changed."
    if not config.watch or config.agent.kind == "http" or checkout.idle_watches():
        return None
    if any(map(checkout.concerns, changed)):
        return None
    return "Not affected: the watched files and the suite are the same as on the base."


def _measured(bench: Bench, standard: Standard, history: History | None, **fields: Any) -> Result:
    ledger, contests = standard.ledger, standard.contests
    for contest in contests if ledger.merged or ledger.own else ():
        kinds = ("regression", "violation", "failure")
        contest.evidence.accepted = any(ledger.names(binding_for(bench, contest, k)) for k in kinds)

    def mark_standing() -> None:
        for contest in contests if ledger.standing else ():
            violations = (trial for trial in changes_own(contest) if trial.outcome == "violation")
            violated = {fault for trial in violations for fault in faults_of(trial)}
            contest.evidence.violation_accepted = bool(ledger.standing_for(contest.case, violated))

    try:
        decision = settle(bench, contests, standard.policy, history, mark_standing)
    except Unmeasured as error:
        finding = Finding(
            kind="error", subject="run", blocks=True, message=f"The run could not go on: {error}."
        )
        return _result(bench, standard, [*standard.findings, finding], [], **fields)
    findings, cases = conclude(bench, contests, decision, ledger)
    # Sealed cases that only the base has are being removed, which takes the key to see.
    shut = unopened(bench.suite) or (unopened(standard.base.suite) if standard.base else [])
    others = [*shut, *_fitting(bench, standard), *only_scenarios_improved(cases)]
    standard.notes += [*decision.notes, *_notes(bench, standard, findings)]
    findings += [*standard.findings, *map(ledger.judge, others)]
    return _result(bench, standard, findings, cases, **fields)


def _result(
    bench: Bench,
    standard: Standard,
    findings: list[Finding],
    cases: list[CaseResult],
    **fields: Any,
) -> Result:
    findings = [*findings, *standard.ledger.unapproved(findings)]
    needs_approval = "base" in fields and not standard.policy.solo
    return bench.result(
        with_ways_out(bench, findings, needs_approval=needs_approval),
        cases,
        report_only=standard.policy.report_only,
        notes=[*standard.notes, *standard.ledger.notes()],
        suite_changes=standard.suite_changes,
        agent_changes=standard.agent_changes,
        **fields,
    )


def _notes(bench: Bench, standard: Standard, findings: list[Finding]) -> Iterator[str]:
    config = bench.suite.config
    if bench.baseline is None:
        yield (
            "There is no baseline yet. Run `gate baseline` and commit baselines/, "
            "or merge and let the action write it."
        )
    if standard.base and (idle := bench.checkout.idle_watches()):
        yield (
            "Every change is run, because git tracks no file under these entries of `watch`: "
            f"{', '.join(idle)}."
        )
    if standard.base and (unknown := _uncompared(standard)):
        yield (
            "Nothing shows whether these cases passed before, so their failures do not block: "
            f"{', '.join(unknown[:_MOST_IDS])}{' and more' * (len(unknown) > _MOST_IDS)}. "
            "They have no baseline entry, and the base's agent was not run."
        )
    unmeasured = any(finding.kind == "error" and finding.blocks for finding in findings)
    if unmeasured and standard.base and standard.base.suite.config.judge != config.judge:
        yield (
            "This change replaces the judge, and the base's cases still ask the old one. "
            "If that is retired, waive their errors with --unmeasured."
        )


def _uncompared(standard: Standard) -> list[str]:
    names = (
        contest.case.id
        for contest in standard.contests
        if contest.change != "new"
        and not (contest.evidence.stored or contest.evidence.base_runs)
        and any(seen.outcome == "fail" for seen in contest.evidence.change)
    )
    return list(dict.fromkeys(names))


def _fitting(bench: Bench, standard: Standard) -> list[Finding]:
    cases = [contest.case for contest in standard.contests]
    if not any(case.set == "holdout" for case in cases):
        return []
    known = [
        contest.case
        for contest in standard.contests
        if not standard.base or contest.earlier or contest.change in (None, "renamed")
    ]
    held = HeldOutText(cases, known)
    earlier = _agent_texts(standard.base).values() if standard.base else None
    return [*held.leaks(_agent_texts(bench.checkout), earlier), *held.repeats()]


def _agent_texts(checkout: Checkout) -> dict[str, str]:
    agent = checkout.suite.config.agent
    texts = {"the agent's prompt or settings": agent.model_dump_json()}
    tools = checkout.suite.config.world.tools.values() if checkout.suite.config.world else ()
    texts["a tool's description"] = "\n".join(tool.description for tool in tools)
    for name in checkout.agent_files(checkout.files):
        file = checkout.top / name
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_TEXT:
            data = file.read_bytes()
            is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            if is_wide or b"\0" not in data:
                texts[name] = data.decode("utf-16" if is_wide else "utf-8", "replace")
    return texts


def accept_command(bench: Bench, *words: str) -> str:
    """`gate accept` for this gate, in backquotes, to be run at the top of the repository."""
    name = bench.checkout.name(bench.suite.path)
    config = [] if name == "gate.yaml" else ["--config", name]
    return f'`{shlex.join(["gate", "accept", *config, *words])} --reason "why"`'


def with_ways_out(bench: Bench, findings: list[Finding], *, needs_approval: bool) -> list[Finding]:
    """Give each finding that blocks the exact command that accepts it."""
    then = "and commit the file"
    then += "; it counts once someone with write access approves." if needs_approval else "."
    waive = f"To merge without measuring, run {accept_command(bench, '--unmeasured')} {then}"
    ids = list(dict.fromkeys(f.id for f in findings if _is_open(f) and not is_outage(f)))
    if len(ids) > _MOST_IDS or any(each.startswith("-") for each in ids):
        ids = ["--all"]
        then = f"beside this run's result.json (name its folder with --out) {then}"
    intended = f"If this is intended, run {accept_command(bench, *ids)} {then}"
    return [
        f.model_copy(update={"help": f"{f.help} {waive if is_outage(f) else intended}".strip()})
        if _is_open(f)
        else f
        for f in findings
    ]


def _is_open(finding: Finding) -> bool:
    return finding.blocks and bool(finding.id) and not finding.acceptance
