"""`gate run`: run cases and say how they went, with no comparison."""

from collections import defaultdict
from collections.abc import Sequence

from gate.commands.options import RunOptions
from gate.commands.running import load, start_run
from gate.commands.selection import Selection, select
from gate.errors import Unmeasured
from gate.gating.case_results import case_result, unopened_cases, with_cause
from gate.gating.offers import unoffered_tools
from gate.records.case import BoundCase
from gate.records.requests import TrialRequest
from gate.records.result import CaseResult, Finding, FindingKind, Result, Run, Status
from gate.records.trial import Trial
from gate.runner.runner import Progress

_SEALED = "There is no key, so any sealed cases that the selection includes were not run."


def run(options: RunOptions, selection: Selection, trials: int | None, progress: Progress) -> Run:
    """Run each chosen case `trials` times, or as often as the case and the policy ask."""
    suite = load(options)
    cases = select(suite, selection, options.out)
    least = suite.config.policy.trials
    wanted = {case.id: trials or max(case.case.trials or 1, least) for case in cases}
    with start_run(suite, options, progress) as active:
        requests = [
            TrialRequest(case, active.head.agent, number=number, run_seed=options.seed or 0)
            for number in range(max(wanted.values(), default=0))
            for case in cases
            if number < wanted[case.id]
        ]
        ran: defaultdict[str, list[Trial]] = defaultdict(list)
        for _, trial in active.runner.run(requests):
            ran[trial.case].append(trial)
        findings = unopened_cases(suite) if selection == Selection() else []
        rows = []
        for case in cases:
            row, found = outcome(case, ran[case.id], wanted[case.id], active.runner.stopped)
            rows.append(row)
            findings += found
        findings += unoffered_tools(suite, cases, [t for each in ran.values() for t in each])
        if not rows and not findings:
            raise Unmeasured("there is no case to run")
        notes = [_SEALED] if suite.locked and selection != Selection() else []
        seed = options.seed or None
        return active.finish(Result.of(findings, rows, command="run", seed=seed, notes=notes))


def outcome(
    case: BoundCase, trials: Sequence[Trial], wanted: int, stopped: str | None
) -> tuple[CaseResult, list[Finding]]:
    """Return a case's row and findings, given that every trial has to pass."""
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
