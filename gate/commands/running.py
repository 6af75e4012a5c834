"""What every command that runs trials shares: loading the gate, and starting and ending a run."""

from __future__ import annotations

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gate.commands.options import RunOptions
from gate.commands.publish import publish
from gate.commands.reuse import (
    EarlierRun,
    find_earlier_run,
    passed_over_since,
)
from gate.gating.opened import OpenedFiles, PathHashes
from gate.process.environment import granted, holdout_key
from gate.process.opened_log import OPENED_LOG
from gate.records.baseline import OpenedPaths
from gate.records.case import Suite
from gate.records.result import BaselineInfo, Finding, Result, Run, verdict_of
from gate.records.trial import Trial
from gate.repo.checkout import Checkout
from gate.repo.git import state_of
from gate.runner.runner import Progress, Runner, RunnerSettings
from gate.store.calibration import read_correction_minutes
from gate.store.opened import read_opened, write_opened
from gate.store.run_directory import RunDirectory, locked, open_run_directory
from gate.suite.load import load_suite
from gate.syntax.trees import digest
from gate.syntax.wording import listed, shortened

if TYPE_CHECKING:
    from gate.gating.plan import Plan

log = logging.getLogger(__name__)


def load(options: RunOptions) -> Suite:
    """Return the suite that `options` names, with its sealed cases if there is a key."""
    OPENED_LOG.take()  # What was opened before is not this suite's.
    return load_suite(options.config, holdout_key=holdout_key(), reveal=options.reveal)


def environment_hash(head: Checkout) -> str:
    """Return a hash of what shapes the agent outside the repository.

    An unfinished run is resumed only while this is the same. For an agent that can change unseen,
    it never is.
    """
    agent = head.suite.config.agent
    parts = [granted(agent.settings_variables), agent.traits.changes_outside_git and time.time()]
    files = [] if agent.traits.defined_by_config else head.ignored_settings()
    return digest([*parts, *(state_of(file.resolve()) for file in files)])


@dataclass(slots=True)
class ActiveRun:
    """A run that has started. `start_run` makes one, and `finish` writes its reports."""

    head: Checkout
    options: RunOptions
    out: RunDirectory
    runner: Runner
    corrections: dict[str, float]
    """Minutes of human correction, by case."""
    opened: OpenedFiles
    """What Python code has opened, up to the last finished trial."""
    setting: str
    """A hash of what shapes the trials outside the repository."""
    earlier: EarlierRun
    started: str = field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
    )
    _began: float = field(default_factory=time.monotonic)

    @property
    def reused(self) -> list[Trial]:
        """The trials of the earlier check that this one decides from."""
        return self.out.earlier_trials if self.earlier.manifest else []

    def finish(self, result: Result, plan: Plan | None = None) -> Run:
        """Stop the agents, add the facts of the run to `result`, and write all reports."""
        config, interrupted = self.head.suite.config, self.runner.interrupted
        result = self.out.redactor.redact_record(self._completed(result, plan))
        _log_result(result)
        self.runner.close()
        recipients = plan.recipients if plan else config.holdout.recipients
        # A check that ends early must not lose the trials that the next one has to count.
        stored = {trial.key for trial in self.out.trials}
        for trial in (each for each in self.reused if each.key not in stored):
            self.out.append_reused(trial)
        self.out.finish(recipients, resumable=interrupted)
        return publish(
            Run.in_order(result, self.out.trials),
            self.out.path,
            config=None if interrupted else config,
            baseline=plan.baseline if plan else None,
            corrections=self.corrections,
        )

    def _completed(self, result: Result, plan: Plan | None) -> Result:
        findings, baseline = result.findings, plan.baseline if plan else None
        if self.runner.interrupted:
            findings = [*findings, _interruption()]
        return result.model_copy(
            update={
                "verdict": verdict_of(findings),
                "findings": findings,
                "config": self.head.name(self.head.suite.path),
                "started": self.started,
                "seconds": round(time.monotonic() - self._began, 2),
                "commit": self.head.commit,
                "agent": self.head.agent.fingerprint,
                "baseline": baseline and BaselineInfo(commit=baseline.commit, date=baseline.date),
                "replay": plan.replay if plan else None,
                "run_url": self.options.run_url,
                "notes": [*result.notes, *self.runner.notes(), *self._notes(plan)],
            }
        )

    def _notes(self, plan: Plan | None) -> Iterator[str]:
        if warnings := self.head.suite.warnings:
            yield f"Warnings about the suite: {len(warnings)}. `gate validate` lists them."
        replayed = [trial for case in plan.replayed for trial in case.trials] if plan else []
        spans = (span for trial in (*self.out.trials, *replayed) for span in trial.trace.spans)
        ran = sorted({s.name for s in spans if s.details.get("own") and s.error is None})
        # A coding agent's own tools are meant to run: the workspace is its world.
        if ran and not self.head.suite.config.agent.cli:
            names = listed([f"`{shortened(name, 64).replace('`', '')}`" for name in ran], 20)
            advice = "`gate import world` drafts one from this run."
            yield f"Tools that really ran, since no world stands in for them: {names}. {advice}"
        counts = self.runner.counts
        if then := self.earlier.manifest:
            when = then.started[:16].replace("T", " ")
            yield (
                f"Decided again: {counts.free} of {counts.done} trials come from the check of "
                f"{when} UTC, at no cost."
            )
            yield from passed_over_since(then, self.head)
            unknown = {trial.key for trial in self.reused if trial.unknown_must_not}
            if any(trial.key in unknown and trial.unknown_must_not for trial in self.out.trials):
                yield (
                    "Trials with an unknown must-not were kept, since it may have happened. If an "
                    "outage was the cause, measure again: pass `--fresh` or, in the action, "
                    "delete the artifacts of this pull request's runs."
                )
        elif self.earlier.problem:
            yield f"The earlier trials were not reused: {self.earlier.problem}."
        if counts.reused and not (self.options.merge or self.earlier.manifest):
            how = "were scored again" if self.options.rescore else "come from an unfinished run"
            yield f"{counts.reused} of {counts.done} trials {how}, at no cost."


@contextlib.contextmanager
def start_run(
    suite: Suite, options: RunOptions, progress: Progress, *, must_start: bool = False
) -> Iterator[ActiveRun]:
    """Lock `options.out` and open a runner. Meanwhile a signal ends the trials, not the process."""
    outputs = [options.out, *([options.merge] if options.merge else [])]
    head = Checkout(suite, outputs, options.dependencies)
    corrections = read_correction_minutes(suite.root)
    setting = digest([environment_hash(head), options.reveal, options.cache])
    reason = options.agent_unavailable
    settings = RunnerSettings(
        suite.config,
        cache=suite.root / ".gate" / "cache" if options.cache else None,
        rescore=options.rescore,
        unavailable=dict.fromkeys(("change", "base"), reason) if reason else {},
        must_start=must_start,
    )
    with contextlib.ExitStack() as stack:
        stack.callback(OPENED_LOG.remove)
        stack.enter_context(locked(options.out))
        earlier = EarlierRun(problem=options.not_reused)
        if options.reuse:
            earlier = find_earlier_run(options.out, head, setting)
        how = {"keep": options.rescore, "reveal": options.reveal, "reuse": bool(earlier.manifest)}
        out = stack.enter_context(open_run_directory(options.out, setting, **how))
        out.redactor.add_variables_of(suite.config)
        opened = OpenedFiles(head)
        # Outdated trials stay in the log until this run ends, and so does what rules them out.
        outdated = _outdated_reads(out, head, opened, rescore=options.rescore)
        write_opened(out.path, opened.paths | outdated)

        def after_trial(done: int, requested: int) -> None:
            if opened.add_logged(OPENED_LOG.take()):
                write_opened(out.path, opened.paths | outdated)
            progress(done, requested)

        runner = Runner(settings, out, head.fingerprints, after_trial)
        stack.callback(runner.close)
        if outdated or options.fresh:
            runner.reuse([])
        run = ActiveRun(head, options, out, runner, corrections, opened, setting, earlier)
        # This fixes the fingerprint before any trial can write to the working tree.
        log.debug("Loaded %d cases, for the agent %s.", len(suite.cases), head.agent.fingerprint)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, runner.interrupt))
        yield run


def _outdated_reads(
    out: RunDirectory, head: Checkout, opened: OpenedFiles, *, rescore: bool
) -> OpenedPaths:
    """Return what the earlier trials opened, if any of it has changed. Else add it to `opened`."""
    earlier = read_opened(out.path) if out.earlier_trials else {}
    if PathHashes(head).outdated(earlier, "agent" if rescore else None):
        return earlier
    opened.add(earlier)
    return {}


def _interruption() -> Finding:
    return Finding(
        kind="error",
        subject="run",
        blocks=True,
        message="The run was interrupted.",
        help="Run the same command again: finished trials are kept.",
    )


def _log_result(result: Result) -> None:
    """Log a redacted result, without the rules and details that --reveal adds to findings."""
    for note in result.notes:
        log.debug("Note: %s", note)
    for finding in result.findings:
        state = "blocks" if finding.blocks else "accepted" if finding.accepted else "does not block"
        what = (finding.kind, finding.case or finding.subject or "the suite", state)
        log.debug("Finding: %s on %s (%s). %s", *what, finding.message)
    log.debug("Verdict: %s.", result.verdict)
