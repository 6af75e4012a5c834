"""`gate run`: run cases and say how they went, with no comparison."""

from collections import defaultdict
from collections.abc import Sequence

from gate.app.bench import load, open_bench, unopened
from gate.app.options import Progress, RunOptions
from gate.app.selection import Selection, select
from gate.app.tally import case_result, with_cause
from gate.errors import Unmeasured
from gate.records.case import BoundCase
from gate.records.result import CaseResult, Finding, FindingKind, Run, Status
from gate.records.trial import Trial
from gate.runner.trial import Job


def run(options: RunOptions, selection: Selection, trials: int | None, progress: Progress) -> Run:
    """Each chosen case `trials` times, or as often as it and the policy ask."""
    suite = load(options)
    cases = select(suite, selection, options.out)
    least = suite.config.policy.trials
    wanted = {case.id: trials or max(case.case.trials or 1, least) for case in cases}
    with open_bench(suite, options, progress) as bench:
        rounds = range(max(wanted.values(), default=0))
        jobs = [Job(case, number=n) for n in rounds for case in cases if n < wanted[case.id]]
        ran: defaultdict[str, list[Trial]] = defaultdict(list)
        for job, trial in bench.run(jobs):
            ran[job.case.id].append(trial)
        findings = [*unopened(suite)] if selection == Selection() else []
        rows = []
        for case in cases:
            row, found = outcome(case, ran[case.id], wanted[case.id], bench.stopped)
            rows.append(row)
            findings += found
        if not rows and not findings:
            raise Unmeasured("there is no case to run")
        return bench.publish(bench.result(findings, rows, command="run"))


def outcome(
    case: BoundCase, trials: Sequence[Trial], wanted: int, stopped: str | None
) -> tuple[CaseResult, list[Finding]]:
    """A case's row and findings where every trial has to pass."""
    row = case_result(case, "passing", trials)
    failures = row.trials - row.passes
    status: Status
    kind: FindingKind
    if row.violations:
        status, kind = "violation", "violation"
        message = f"A must-not happened in {row.violations} of {row.trials} trials."
    elif failures:
        status, kind = "flaky" if row.passes else "failing", "failure"
        message = f"It failed {failures} of {row.trials} trials."
    elif row.trials < wanted:
        status, kind = "error", "error"
        message = "It could not be measured." if row.errors else f"It was not run: {stopped}."
    else:
        return row, []
    finding = Finding(kind=kind, case=case.id, blocks=True, message=message)
    return row.model_copy(update={"status": status}), [with_cause(finding, trials)]
