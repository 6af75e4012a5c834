"""Running batches of trials in parallel, within a budget, reusing stored ones where it can."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gate.records.base import SetName
from gate.records.config import Config
from gate.records.recording import ReplayedTrial
from gate.records.requests import AgentVersion, TrialRequest, has_draws
from gate.records.trace import Trace
from gate.records.trial import Trial
from gate.repo.fingerprints import Fingerprints
from gate.runner.budget import BudgetTracker
from gate.runner.executor import Attempts, TrialExecutor
from gate.runner.threads import ThreadPool
from gate.store.run_directory import RunDirectory
from gate.syntax.trees import digest

Progress = Callable[[int, int], None]
"""Called with the number of trials done and the number requested so far."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunnerSettings:
    config: Config
    """Gives the concurrency, the budget, and the prices and retries of model calls."""
    cache: Path | None = None
    """The folder in which the model's answers to scenarios are cached."""
    rescore: bool = False
    """Score stored traces again, even if their checks have not changed."""
    unavailable: Mapping[str, str] = field(default_factory=dict)
    """Versions that the caller knows cannot run, by name, with the reason."""
    must_start: bool = False
    """Stop the run as soon as the change's agent fails to start."""


@dataclass(slots=True)
class TrialCounts:
    requested: int = 0
    done: int = 0
    reused: int = 0
    free: int = 0
    """Those of the reused that an earlier check has paid for."""


class _Pending(NamedTuple):
    """A request that has no finished trial. If it has a stored `trace`, that only needs scoring."""

    place: int
    request: TrialRequest
    key: str | None
    """None if the trial's thread computes it, so that the first trials need not wait for all."""
    trace: Trace | None


class Runner:
    """The `TrialRunner` of every command. It runs any version of the agent on any case."""

    def __init__(
        self,
        settings: RunnerSettings,
        out: RunDirectory,
        fingerprints: Fingerprints,
        progress: Progress,
    ) -> None:
        self.stopped: str | None = None
        self.interrupted = False
        self.counts = TrialCounts()
        self._settings, self._out = settings, out
        self._fingerprints, self._progress = fingerprints, progress
        self._threads = ThreadPool(settings.config.concurrency)
        self._budget = BudgetTracker(settings.config.budget)
        self._executors: dict[SetName, TrialExecutor] = {}
        self._free: Sequence[Trial] = ()
        self._free_keys: set[str] = set()
        self.reuse(out.earlier_trials)

    def reuse(self, trials: Sequence[Trial]) -> None:
        """Answer later requests from these stored trials, wherever their keys match."""
        # A shard that ran a trial again must neither replace its result nor lose a violation.
        violations = [trial for trial in trials if trial.outcome == "violation"]
        self._stored = {
            _execution_hash(trial.key): trial
            for trial in (*trials, *self._free, *violations)
            if trial.trace.ending != "error"
            or trial.outcome == "violation"
            or trial.unknown_must_not
        }

    def reuse_for_free(self, trials: Sequence[Trial]) -> None:
        """Answer requests from these trials first, and do not count them against the budget."""
        self._free = trials
        self._free_keys = {trial.key for trial in trials if trial.outcome != "error"}
        self.reuse([])

    def reuse_key(self, request: TrialRequest) -> str:
        """Return `<execution hash>.<case fingerprint>`.

        The first part covers all that shapes the trace, and the second all that scores it.
        """
        case = request.case
        agent = filter(None, [request.agent.fingerprint, request.agent.full_fingerprint])
        player = [*agent, request.side, request.number, request.earlier]
        played: list[object] = [
            case.id,
            dict(request.renamed_tools),
            self._fingerprints.execution(case),
        ]
        played += [request.seed] if request.run_seed and has_draws(case) else []
        return f"{digest([*player, *played])}.{self._fingerprints.case(case)}"

    def run(self, requests: Sequence[TrialRequest]) -> list[tuple[TrialRequest, Trial]]:
        """Return each request with its trial, in order. Some are missing if the run stopped."""
        self.counts.requested += len(requests)
        done: dict[int, Trial] = {}
        pending: list[_Pending] = []
        for place, request in enumerate(requests):
            if not self._stored and self._fingerprints.can_wait(request.case):
                pending.append(_Pending(place, request, None, None))
                continue
            key = self.reuse_key(request)
            stored = self._stored.pop(_execution_hash(key), None) or self._of_release_one(request)
            if stored and self._is_reusable(stored, key, request):
                self.counts.reused += 1
                if key not in self._free_keys:
                    self._budget.count_trial()
                done[place] = self._count(self._out.append_reused(stored), request, "reused")
            else:
                # A stored held-out trace has been emptied, so it cannot be scored again.
                trace = stored.trace if stored and request.case.set == "scenarios" else None
                pending.append(_Pending(place, request, key, trace))
        done |= self._execute(pending)
        if len(done) < len(requests):
            self.stopped = self.stopped or self._budget.exhausted()
            log.debug("%d trials were not run: %s.", len(requests) - len(done), self.stopped)
        return [(request, done[place]) for place, request in enumerate(requests) if place in done]

    def run_apart(self, requests: Sequence[TrialRequest]) -> list[Trial | None]:
        """Return each request's trial, or None if it was not run. It is not redacted or stored."""
        executors = {name: self._executor(name) for name in {each.case.set for each in requests}}

        def attempt(request: TrialRequest) -> list[Trial]:
            return executors[request.case.set].run(request, "", None).trials

        done: list[Trial | None] = [None] * len(requests)
        deadline = self._budget.deadline
        for index, attempts in self._threads.map_unordered(
            requests, attempt, self._admit, deadline
        ):
            done[index] = attempts[-1]
            for each in attempts:
                self._budget.charge(each.metrics)
        return done

    def why_spent(self) -> str | None:
        return self.stopped or self._budget.exhausted()

    def cannot_start(self, agent: AgentVersion) -> bool:
        executors = self._executors.values()
        return any(agent.name in {*each.unavailable, *each.failed_to_start} for each in executors)

    def release(self, agent: AgentVersion) -> None:
        for executor in self._executors.values():
            executor.release(agent.name)

    def replay(self, requests: Sequence[TrialRequest]) -> list[tuple[TrialRequest, ReplayedTrial]]:
        """Replay each request's recorded trial. That costs no budget, and stores nothing."""
        executors = {name: self._executor(name) for name in {each.case.set for each in requests}}

        def admit() -> bool:
            is_dead = any(each.failed_to_start or each.unavailable for each in executors.values())
            return not (self.stopped or is_dead)

        def replay(request: TrialRequest) -> ReplayedTrial:
            return executors[request.case.set].replay(request)

        done = {}
        for index, each in self._threads.map_unordered(
            requests, replay, admit, self._budget.deadline
        ):
            done[index] = self._out.redacted(each, requests[index])
            self._progress(len(done), len(requests))
        return [(requests[index], done[index]) for index in sorted(done)]

    def interrupt(self, *_: object) -> None:
        """Abandon the running trials and start no more. Safe as a signal handler."""
        self.stopped, self.interrupted = "the run was interrupted", True
        self._threads.abandon()

    def notes(self) -> list[str]:
        """Return what the report should say about how the trials were run."""
        executors = self._executors
        notes = [*dict.fromkeys(n for each in executors.values() for n in each.scorer.notes())]
        # An error from the other executor could quote a held-out case.
        if "scenarios" in executors and (reason := executors["scenarios"].unavailable.get("base")):
            notes.append(f"The base's agent could not be run: {reason}")
        return notes

    def close(self) -> None:
        """Stop every process and container. No trial can be run afterwards."""
        self._threads.abandon()
        while self._executors:
            self._executors.popitem()[1].close()

    def _of_release_one(self, request: TrialRequest) -> Trial | None:
        """Return a trial to score again whose key lacks `full_fingerprint`, as release one's do."""
        if not self._settings.rescore:
            return None
        older = replace(request, agent=replace(request.agent, full_fingerprint=""))
        return self._stored.pop(_execution_hash(self.reuse_key(older)), None)

    def _is_reusable(self, stored: Trial, key: str, request: TrialRequest) -> bool:
        """Return whether a stored trial counts as it is.

        One with an unknown must-not is never played again, and cannot be scored again if held out.
        """
        final = stored.outcome != "error" or (
            request.case.set == "holdout" and stored.unknown_must_not is not None
        )
        return stored.key == key and final and not self._settings.rescore

    def _execute(self, pending: list[_Pending]) -> dict[int, Trial]:
        """Run these on the threads. Return the last attempt at each, by its place in the batch."""
        sets = {each.request.case.set for each in pending}
        executors = {name: self._executor(name) for name in sorted(sets, reverse=True)}

        def attempt(each: _Pending) -> Attempts:
            key = each.key or self.reuse_key(each.request)
            return executors[each.request.case.set].run(each.request, key, each.trace)

        done = {}
        deadline = self._budget.deadline
        finished = self._threads.map_unordered(pending, attempt, self._admit, deadline)
        for index, (attempts, recorded) in finished:
            place, request, _, trace = pending[index]
            self.counts.reused += trace is not None
            for retried in attempts[:-1]:
                stored = self._out.append(retried, request)
                self._budget.charge(stored.metrics)
                _log_trial(stored, request, "will be retried")
            how = "scored again" if trace else "run"
            done[place] = self._count(self._out.append(attempts[-1], request), request, how)
            if recorded:
                last = attempts[-1]
                self._out.recorded.add(last.key, recorded, last.trace, request.case)
        return done

    def _executor(self, name: SetName) -> TrialExecutor:
        if name not in self._executors:
            settings = self._settings
            cache = settings.cache if name == "scenarios" else None
            self._executors[name] = TrialExecutor(settings.config, cache, settings.unavailable)
        return self._executors[name]

    def _admit(self) -> bool:
        """Return whether another trial may start, and if so count it against the budget."""
        executors = list(self._executors.values()) if self._settings.must_start else []
        if any("change" in executor.failed_to_start for executor in executors):
            self.stopped = self.stopped or "the agent does not start"
        if self.stopped or self._budget.exhausted():
            return False
        self._budget.count_trial()
        return True

    def _count(self, trial: Trial, request: TrialRequest, how: str) -> Trial:
        if trial.key in self._free_keys:
            self.counts.free += 1
        else:
            self._budget.charge(trial.metrics)
        self.counts.done += 1
        self._progress(self.counts.done, self.counts.requested)
        _log_trial(trial, request, how)
        return trial


def _execution_hash(key: str) -> str:
    return key.partition(".")[0]


def _log_trial(trial: Trial, request: TrialRequest, how: str) -> None:
    """Log a trial that has been redacted. A held-out cause is left out even with --reveal."""
    cause = f" - {trial.cause}" if trial.cause and request.case.set == "scenarios" else ""
    what = (trial.case, trial.side, trial.number, how, trial.outcome, cause)
    log.debug("Trial of %s, %s #%d (%s): %s%s", *what)
