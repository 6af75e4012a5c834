"""The action's entry point. It writes the summary and outputs however the step ends."""

import os
import traceback
from collections.abc import Callable
from pathlib import Path

from gate.action import job, workspace
from gate.action.baseline import record_baseline
from gate.action.check import check_change
from gate.action.fork_comment import post_fork_comment
from gate.action.outcome import StepOutcome, of_no_trials, of_problems, post, unmeasured
from gate.action.process_privacy import hide_from_children
from gate.action.settings import Settings, read_input, read_settings
from gate.errors import InputError, ShardDone, Unmeasured
from gate.process.environment import HOLDOUT_KEY
from gate.records.result import Run
from gate.runner.runner import Progress
from gate.syntax.inert import for_terminal

ShowRun = Callable[[Run, Path], None]


def run_action(progress: Progress, show: ShowRun) -> int:
    """Do what the event calls for, and return the exit code."""
    hide_from_children()
    os.chdir(os.environ.get("GITHUB_WORKSPACE") or ".")
    if key := read_input("holdout-key"):
        os.environ[HOLDOUT_KEY] = key
    try:
        settings = read_settings()
        if settings.is_privileged and settings.mode == "comment":
            return _report(post_fork_comment(settings), None)
    except InputError as error:
        return _report(of_problems(error), None)
    try:
        outcome = _measure(settings, progress)
        if outcome.run:
            show(outcome.run, settings.out)
        _report(outcome, settings)
        pull = settings.event.pull_request
        if pull and not settings.shard:
            post(settings, pull.number, "check", outcome.markdown, head=pull.head.sha)
        return outcome.code
    finally:
        workspace.restore_ownership()


def _measure(settings: Settings, progress: Progress) -> StepOutcome:
    try:
        workspace.prepare(settings.config, settings.out)
        measure = record_baseline if settings.mode == "baseline" else check_change
        return measure(settings, progress)
    except InputError as error:
        return of_problems(error, settings.gate)
    except ShardDone as done:
        return StepOutcome(0, log=str(done))
    except Unmeasured as error:
        cause = str(error)
    except Exception as error:  # noqa: BLE001
        # Report the crash, so that an earlier passing comment is replaced. Leave out the error's
        # message, which may quote a held-out case.
        print(for_terminal("".join(traceback.format_tb(error.__traceback__))))
        cause = f"Agent Gate itself failed with {type(error).__name__}. Please report the log."
    return of_no_trials(settings, [unmeasured(cause)])


def _report(outcome: StepOutcome, settings: Settings | None) -> int:
    """Write the log, summary and outputs, and return the exit code.

    A shard has no verdict, so it writes a summary only if it failed.
    """
    is_shard = bool(settings and settings.shard)
    result = outcome.run.result if outcome.run and not is_shard else None
    statuses = [case.status for case in result.cases] if result else []
    written = settings and (outcome.run or outcome.code == 0) and settings.out.is_dir()
    print("\n".join(filter(None, [for_terminal(outcome.log), *outcome.annotations])))
    if outcome.code or not is_shard:
        job.write_summary(outcome.markdown)
    job.write_outputs(
        {
            "verdict": result.verdict if result else "none",
            "violations": str(statuses.count("violation")),
            "regressions": str(statuses.count("regressed")),
            "report-path": settings.out.as_posix() if settings and written else "",
        }
    )
    return outcome.code
