"""The bench on which every command runs its trials, and from which it publishes."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from gate import __version__
from gate.app.keeper import Keeper, holdout_key
from gate.app.lane import Contender, Lane
from gate.app.options import Progress, RunOptions
from gate.app.publish import publish
from gate.errors import ShardDone, Unmeasured
from gate.process.environment import HOLDOUT_KEY, granted
from gate.records.baseline import Baseline
from gate.records.case import Suite
from gate.records.result import BaselineInfo, CaseResult, Finding, Result, Run, verdict_of
from gate.records.trial import Trial
from gate.repo.checkout import Checkout
from gate.repo.fingerprints import Fingerprints
from gate.runner import shards
from gate.runner.crew import Crew
from gate.runner.journal import SEALED_TRACES, Journal, locked
from gate.runner.meter import Meter
from gate.runner.trial import Job
from gate.suite.load import load_suite
from gate.syntax.trees import digest
from gate.trust.binding import Binding

INTERRUPTED = "the run was interrupted"


def load(options: RunOptions) -> Suite:
    """The suite that `options` names, with its sealed cases if the key is at hand."""
    return load_suite(options.config, holdout_key=holdout_key(), reveal=options.reveal)


def unopened(suite: Suite) -> list[Finding]:
    """The error that sealed cases make when their key is missing."""
    finding = Finding(
        kind="error",
        subject="holdout",
        blocks=True,
        id=str(Binding("holdout", "error")),
        message=f"Sealed cases could not be opened ({suite.locked} files): there is no key.",
        help=f"Set {HOLDOUT_KEY}, or the action's holdout-key.",
    )
    return [finding] if suite.locked else []


class Bench:
    """Runs jobs for the checkout's agent, entered as "change", and for any other entered later."""

    def __init__(
        self, checkout: Checkout, options: RunOptions, journal: Journal, progress: Progress
    ) -> None:
        self.checkout, self.suite, self.options = checkout, checkout.suite, options
        self.fingerprints = Fingerprints()
        self.baseline: Baseline | None = None
        """What the run is compared with. Its durations balance the shards."""
        self.corrections: dict[str, float] = {}
        """Minutes of human correction, by case."""
        self.recipients = self.suite.config.holdout.recipients
        self.stopped: str | None = None
        """Why some of the jobs asked for were not run. None will be from now on."""
        self.sides: dict[str, Contender] = {}
        self._journal, self._progress = journal, progress
        self._keeper = Keeper(journal, reveal=options.reveal)
        self._earlier = _by_scene(journal.earlier)
        self._crew = Crew(self.suite.config.concurrency)
        self._meter = Meter(self.suite.config.budget)
        self._lanes: dict[str, Lane] = {}
        self._started, self._began = datetime.now(UTC), time.monotonic()
        self._asked = self._done = self._reused = 0
        self.enter(
            "change", Contender(self.suite.config, self.suite.root, checkout.agent_fingerprint())
        )

    @property
    def trials(self) -> list[Trial]:
        """All so far, with those that ended in an error and were replaced."""
        return self._keeper.trials

    def enter(self, name: str, contender: Contender) -> None:
        self.sides[name] = contender
        self._keeper.guard(contender.config)

    def interrupt(self, *_: object) -> None:
        self.stopped = INTERRUPTED
        self._crew.abandon()

    def run(self, jobs: Sequence[Job]) -> list[tuple[Job, Trial]]:
        """Each job that was run, in the order given, with its last attempt."""
        if self.options.shard and not self._asked:
            self._run_shard(jobs, *self.options.shard)
        if self.options.merge and not self._asked:
            self._earlier = _by_scene(shards.gather(self.options.merge, self._identity(jobs)))
            self._keeper.adopt_sealed(self.options.merge.rglob(SEALED_TRACES))
        return self._run(jobs)

    def _run(self, jobs: Sequence[Job]) -> list[tuple[Job, Trial]]:
        self._asked += len(jobs)
        done: dict[int, Trial] = {}
        left: list[tuple[int, str, Trial | None]] = []
        for place, job in enumerate(jobs):
            key = self._key(job)
            stored = self._earlier.pop(key.partition(".")[0], None)
            if stored and self._stands(stored, key):
                self._reused += 1
                self._meter.count_trial()
                done[place] = self._count(self._keeper.adopt(stored))
            else:
                left.append((place, key, stored if job.case.set == "scenarios" else None))

        lanes = {jobs[place].case.set: self._lane(jobs[place]) for place, _, _ in left}

        def attempt(item: tuple[int, str, Trial | None]) -> list[Trial]:
            place, key, stored = item
            job = jobs[place]
            return lanes[job.case.set].run(job, key, stored.trace if stored else None)

        for index, attempts in self._crew.work(left, attempt, self._admit, self._meter.deadline):
            place, _, stored = left[index]
            self._reused += stored is not None
            for replaced in attempts[:-1]:
                self._meter.charge(self._keeper.keep(replaced, jobs[place]).metrics)
            done[place] = self._count(self._keeper.keep(attempts[-1], jobs[place]))
        if len(done) < len(jobs):
            self.stopped = self.stopped or self._meter.exhausted()
        return [(job, done[place]) for place, job in enumerate(jobs) if place in done]

    def _stands(self, stored: Trial, key: str) -> bool:
        return stored.key == key and stored.outcome != "error" and not self.options.rescore

    def _admit(self) -> bool:
        if self.stopped or self._meter.exhausted():
            return False
        self._meter.count_trial()
        return True

    def _count(self, trial: Trial) -> Trial:
        self._meter.charge(trial.metrics)
        self._done += 1
        self._progress(self._done, self._asked)
        return trial

    def _key(self, job: Job) -> str:
        """What shapes the trace, a dot, and what scores it."""
        who = [self.sides[job.agent].fingerprint, job.side, job.number, job.earlier]
        scene = digest([*who, job.case.id, dict(job.renamed), self.fingerprints.scene(job.case)])
        return f"{scene}.{self.fingerprints.case(job.case)}"

    def _lane(self, job: Job) -> Lane:
        if job.case.set not in self._lanes:
            cached = self.options.cache and job.case.set == "scenarios"
            cache = self.suite.root / ".gate" / "cache" if cached else None
            self._lanes[job.case.set] = Lane(
                self.suite.config, self.sides, cache, self.options.hopeless
            )
        return self._lanes[job.case.set]

    def _identity(self, jobs: Sequence[Job]) -> str:
        entries = self.baseline.cases.items() if self.baseline else ()
        durations = {name: entry.seconds for name, entry in entries}
        return digest([__version__, self.checkout.commit, durations, sorted(map(self._key, jobs))])

    def _run_shard(self, jobs: Sequence[Job], index: int, count: int) -> None:
        entries = self.baseline.cases.items() if self.baseline else ()
        seconds = {name: entry.seconds for name, entry in entries if entry.seconds is not None}
        ran = self._run(shards.share(jobs, seconds, index, count))
        if self.stopped == INTERRUPTED:
            raise Unmeasured(INTERRUPTED)
        self._finish()
        shards.write_manifest(
            self.options.out, self._identity(jobs), index, count, len(self.trials)
        )
        raise ShardDone(
            f"Shard {index}/{count} ran {len(ran)} of {len(jobs)} trials into {self.options.out}. "
            "It has no verdict: put all shards' folders in one, and name that with --merge."
        )

    def result(self, findings: list[Finding], cases: list[CaseResult], **fields: Any) -> Result:
        """A result, with all that the bench knows of the run filled in."""
        notes = [*fields.pop("notes", ())]
        notes += dict.fromkeys(n for lane in self._lanes.values() for n in lane.scorer.notes())
        if warnings := self.suite.warnings:
            notes.append(f"Warnings about the suite: {len(warnings)}. `gate validate` lists them.")
        # Only the scenarios' lane may be quoted: an error in the other can hold held-out text.
        if (shown := self._lanes.get("scenarios")) and (obstacle := shown.obstacle("base")):
            notes.append(f"The base's agent could not be run: {obstacle}")
        if self._reused and not self.options.merge:
            how = "were scored again" if self.options.rescore else "come from an unfinished run"
            notes.append(f"{self._reused} of {self._done} trials {how}, at no cost.")
        if self.stopped == INTERRUPTED:
            advice = "Run the same command again: finished trials are kept."
            cut = Finding(
                kind="error",
                subject="run",
                blocks=True,
                message="The run was interrupted.",
                help=advice,
            )
            findings = [*findings, cut]
        baseline = self.baseline
        return Result(
            verdict=verdict_of(findings),
            findings=findings,
            cases=cases,
            config=self.checkout.name(self.suite.path),
            started=self._started.isoformat(timespec="milliseconds"),
            seconds=round(time.monotonic() - self._began, 2),
            commit=self.checkout.commit,
            agent=self.sides["change"].fingerprint,
            baseline=BaselineInfo(commit=baseline.commit, date=baseline.date) if baseline else None,
            run_url=self.options.run_url,
            notes=notes,
            **fields,
        )

    def publish(self, result: Result) -> Run:
        """Write the reports. Nothing can be run afterwards."""
        self.close()
        self._finish()
        return publish(
            Run.in_order(self._keeper.redacted(result), self.trials),
            self.options.out,
            config=None if self.stopped == INTERRUPTED else self.suite.config,
            baseline=self.baseline,
            corrections=self.corrections,
        )

    def _finish(self) -> None:
        self._keeper.seal(self.options.out, self.recipients)
        self._journal.finish(self.trials, resumable=self.stopped == INTERRUPTED)

    def close(self) -> None:
        self._crew.abandon()
        while self._lanes:
            self._lanes.popitem()[1].close()


def _by_scene(trials: list[Trial]) -> dict[str, Trial]:
    return {
        trial.key.partition(".")[0]: trial
        for trial in trials
        if trial.trace.ending != "error" or trial.outcome == "violation"
    }


@contextlib.contextmanager
def open_bench(suite: Suite, options: RunOptions, progress: Progress) -> Iterator[Bench]:
    """A bench that holds `options.out`. While it is open, a signal ends only the trials."""
    agent = suite.config.agent
    outputs = [options.out, *([options.merge] if options.merge else [])]
    checkout = Checkout(suite, outputs, options.dependencies)
    # A service can change with no trace in the repository, so its trials are never resumed.
    setting = digest(
        [granted(agent.env), options.reveal, options.cache, agent.http and time.time()]
    )
    corrections = {}
    if (suite.root / "calibrations").is_dir():
        from gate.app.calibrate import correction_minutes

        corrections = correction_minutes(suite)
    with contextlib.ExitStack() as stack:
        stack.enter_context(locked(options.out))
        journal = Journal(options.out, setting, keep=options.rescore)
        stack.callback(journal.close)
        bench = Bench(checkout, options, journal, progress)
        bench.corrections = corrections
        stack.callback(bench.close)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, bench.interrupt))
        yield bench
