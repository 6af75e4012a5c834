"""`gate baseline`: measure what has changed, and move no bar without cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.app.bench import Bench, load, open_bench, unopened
from gate.app.check import accept_command, with_ways_out
from gate.app.history import History
from gate.app.options import Progress, RunOptions
from gate.app.outcomes import conclude
from gate.app.revision import Revision
from gate.app.settle import Contest, run_requests, settle
from gate.app.standard import Books, own_standard
from gate.baselines.entries import standing
from gate.baselines.store import BASELINE_FILE, render_baseline
from gate.errors import Unmeasured
from gate.process.files import write_atomically
from gate.process.reaper import scratch_folder
from gate.records.baseline import Baseline
from gate.records.evidence import Decision, Observation, Request
from gate.records.policy import Policy
from gate.records.result import UNMEASURED, CaseResult, Finding, Run, verdict_of
from gate.repo.git import git
from gate.verdict.bars import risen

_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class BaselineUpdate:
    run: Run
    """Its verdict is `fail` if the agent falls short of a bar, which is then kept."""
    file: Path
    text: str | None
    """The new file. None if nothing in it would change, or if `measured` is false."""
    material: bool = False
    """Whether a status or a fingerprint changed."""
    measured: bool = True

    def write(self) -> None:
        if self.text is not None:
            write_atomically(self.file, self.text)


def update_baseline(
    options: RunOptions, progress: Progress, *, always: bool = False
) -> BaselineUpdate:
    """Measure, write the reports, and give the new baseline, which the caller stores.

    `always` measures even the cases that nothing has changed for, so as to report drift.
    """
    suite = load(options)
    books = Books.read(suite.root)
    if not suite.cases and not suite.locked:
        raise Unmeasured("there is no case to run")
    file = suite.root / BASELINE_FILE
    with open_bench(suite, options, progress) as bench, scratch_folder() as folder:
        standard = own_standard(bench, books)
        revision = Revision(bench, books, standard.contests, always=always)
        findings: list[Finding] = unopened(suite)
        cases: list[CaseResult] = []
        notes: list[str] = []
        if revision.due and not findings:
            history = History(bench, folder)
            notes += _bring_earlier_agent(bench, history, revision)
            decision = _measure(bench, revision, history)
            findings, cases = conclude(bench, revision.due, decision, standard.ledger)
            findings = [found for each in findings if (found := revision.judged(each))]
            notes += decision.notes
        lacking = bench.stopped or verdict_of(findings) != "fail"
        measured = not any(
            found.blocks and found.kind in UNMEASURED and (found.kind == "error" or lacking)
            for found in findings
        )
        new = revision.baseline(findings) if measured else books.baseline
        result = bench.result(
            _with_help(bench, findings),
            cases,
            command="baseline",
            notes=[*notes, *revision.notes, *_kept(revision, findings)],
            report_only=suite.config.policy.report_only,
            skipped=None if revision.due or findings else "Nothing that is measured has changed.",
        )
        run = bench.publish(result)
    if not measured or any(found.subject == "run" for found in result.findings):
        return BaselineUpdate(run, file, None, measured=False)
    if new is None or new == books.baseline:
        return BaselineUpdate(run, file, None)
    return BaselineUpdate(run, file, render_baseline(new), _is_material(books.baseline, new))


def _bring_earlier_agent(bench: Bench, history: History, revision: Revision) -> list[str]:
    """Enter the agent that was last measured as the base, where it can be run. Gives any note."""
    old = revision.old
    if old is None or not revision.compared:
        return []
    change = bench.sides["change"]
    if old.agent == change.fingerprint:
        if bench.suite.config.agent.kind != "http":
            bench.enter("base", change)
            revision.compare_with_base(old.commit)
        return []
    for commit in _candidates(bench, old):
        name = history.anchor(commit)
        if name and bench.sides[name].fingerprint == old.agent:
            bench.enter("base", bench.sides[name])
            revision.compare_with_base(commit)
            revision.earlier_commit = commit
            return []
    return ["The agent that was last measured cannot be run. Stored counts stand in for it."]


def _candidates(bench: Bench, old: Baseline) -> list[str]:
    """Commits that may hold the baseline's agent, which may have been committed only afterwards."""
    checkout = bench.checkout
    if not (checkout.repository and checkout.commit):
        return []
    name = f":(literal){checkout.name(bench.suite.root / BASELINE_FILE)}"
    storing = git(checkout.top, "log", "-1", "--format=%H", "--", name).strip()
    parents = checkout.repository.parents(checkout.commit)
    commits = [old.commit, storing, checkout.commit, *parents[:1]]
    return list(dict.fromkeys(filter(None, commits)))


def _measure(bench: Bench, revision: Revision, history: History) -> Decision:
    """Judge the agent as a check would, and if it passes, look for bars to raise."""
    policy = revision.policy
    decision = settle(bench, revision.due, policy, history)
    if any(found.blocks and found.kind != "nothing-passed" for found in decision.findings):
        return decision
    _raise_bars(bench, revision, policy)
    # Those trials can hold a violation like any others.
    return settle(bench, revision.due, policy, history)


def _raise_bars(bench: Bench, revision: Revision, policy: Policy) -> None:
    by_id = {contest.evidence.id: contest for contest in revision.compared}

    def measure(counts: dict[str, int]) -> dict[str, list[Observation]]:
        known = {name: len(by_id[name].evidence.change) for name in counts}
        if counts:
            run_requests(bench, [Request(c, "change", n) for c, n in counts.items()], by_id)
        return {name: by_id[name].evidence.change[start:] for name, start in known.items()}

    proved = risen([contest.evidence for contest in revision.compared], policy, measure)
    revision.raised = measure({name: revision.trials_for(by_id[name]) for name in proved})


def _kept(revision: Revision, findings: Sequence[Finding]) -> list[str]:
    short = {found.case for found in findings if found.blocks or found.kind == "drift"}
    bars = [_bar(contest) for contest in revision.compared if contest.case.id in short]
    if not bars:
        return []
    more = f" and {len(bars) - _MOST_NAMED} more" if len(bars) > _MOST_NAMED else ""
    return [
        f"Bars kept: {', '.join(bars[:_MOST_NAMED])}{more}. A bar is lowered only under an "
        "acceptance: write one with `gate accept`, and the next baseline run lowers it."
    ]


def _bar(contest: Contest) -> str:
    stored = contest.evidence.stored
    assert stored
    return f"{contest.case.id} ({stored.passes}/{stored.trials})"


def _with_help(bench: Bench, findings: list[Finding]) -> list[Finding]:
    """Errors get no way out here: waiving them would store nothing."""
    helped = with_ways_out(bench, [f for f in findings if f.kind != "error"], needs_approval=False)
    for place, found in enumerate(helped):
        if found.case and found.kind in ("drift", "broken-on-base"):
            advice = f"To lower its bar, run {accept_command(bench, found.id)}."
            helped[place] = found.model_copy(update={"help": advice})
    return [*helped, *(found for found in findings if found.kind == "error")]


def _is_material(old: Baseline | None, new: Baseline) -> bool:
    if old is None or old.agent != new.agent:
        return True
    before, after = ({c: standing(e) for c, e in each.cases.items()} for each in (old, new))
    return before != after
