"""Playing and scoring single trials, and keeping open the agents and worlds that they need."""

import logging
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gate.agents.kinds import open_agent
from gate.checks.scorer import Scorer
from gate.errors import AgentUnavailable, InputError, StartFailure, Unmeasured
from gate.providers.models import ModelClients
from gate.providers.tape import Tape, using
from gate.records.config import Config
from gate.records.protocols import Agent
from gate.records.recording import RecordedTrial, ReplayedTrial
from gate.records.requests import AgentVersion, TrialRequest
from gate.records.trace import Trace
from gate.records.trial import Score, Trial, tool_hash
from gate.runner.replay import compare, recording_of
from gate.runner.trial import play, unplayed
from gate.world.variation import instantiate
from gate.world.worlds import Worlds

ATTEMPTS = 3

log = logging.getLogger(__name__)


class Attempts(NamedTuple):
    trials: list[Trial]
    recorded: RecordedTrial | None
    """The last attempt's requests and answers, if the request asked for them."""


class TrialExecutor:
    """Runs the trials of one set of cases. Safe across threads.

    Held-out cases get an executor of their own, so that no process that has seen one ever serves
    a scenario, whose trace is shown. `unavailable` gives, by name, the versions that are known not
    to run live, with the reason.
    """

    def __init__(self, config: Config, cache: Path | None, unavailable: Mapping[str, str]) -> None:
        self._cache = cache
        self._worlds = Worlds()
        self._models = ModelClients(config)
        self.scorer = Scorer(self._models)
        self._without_secrets = unavailable
        self.unavailable: dict[str, str] = {}
        self.failed_to_start: set[str] = set()
        """The versions that crashed or hung before they were ever ready."""
        self._lock = threading.Lock()
        self._agents: dict[str, Agent] = {}
        self._closed = False

    def run(self, request: TrialRequest, key: str, stored: Trace | None = None) -> Attempts:
        """Return every attempt at a trial. One that ends in an error is retried, up to twice.

        If only the scoring failed, the same trace is scored again, since playing a new one would
        favour traces that are easy to score. So is one in which a must-not is unknown, since it
        may have happened. A `stored` trace is scored and never played again.
        """
        attempts: list[Trial] = []
        tape = None
        for _ in range(ATTEMPTS):
            if stored:
                attempts = attempts[:-1]
            elif request.record:
                tape = Tape()
            with using(tape):
                trial = _trial(request, key, *self._attempt(request, stored), attempts)
            attempts.append(trial)
            if trial.outcome != "error" or self._closed or request.agent.name in self.unavailable:
                break
            played = trial.trace
            stored = None if played.ending == "error" and not trial.unknown_must_not else played
        return Attempts(attempts, recording_of(attempts[-1], tape) if tape else None)

    def replay(self, request: TrialRequest) -> ReplayedTrial:
        """Play and score a trial on its recorded answers, and compare it with the recording."""
        assert request.recorded
        tape = Tape(request.recorded.calls, slowly=request.slowly)
        with using(tape):
            trial = _trial(request, "", *self._attempt(request, None), [])
        return compare(trial, tape, request.recorded, request.case.config)

    def _attempt(self, request: TrialRequest, trace: Trace | None) -> tuple[Trace, Score]:
        try:
            case = instantiate(request.case, request.seed)
            if trace is None:
                trace, fault = play(
                    request,
                    case,
                    self._agent(request.agent, replays=request.recorded is not None),
                    worlds=self._worlds,
                    models=self._models,
                    cached=self._cache is not None,
                )
                if isinstance(fault, AgentUnavailable):
                    self.unavailable.setdefault(request.agent.name, str(fault))
                elif isinstance(fault, StartFailure):
                    self.failed_to_start.add(request.agent.name)
            return trace, self.scorer.score(case, trace)
        except Unmeasured as error:
            trace = trace or unplayed(request, error)
            return trace, Score(outcome="error", cause=trace.detail or str(error))

    def _agent(self, version: AgentVersion, *, replays: bool) -> Agent:
        """Return the agent of a version, opening it on first use."""
        name = version.name
        with self._lock:
            if self._closed:
                raise AgentUnavailable("the run has ended")
            if name in self._without_secrets and not replays:
                self.unavailable.setdefault(name, self._without_secrets[name])
            if name not in self._agents and name not in self.unavailable:
                log.debug('Starting the agent version "%s" (%s).', name, version.fingerprint)
                try:
                    self._agents[name] = open_agent(version, self._cache)
                except (Unmeasured, InputError) as error:
                    self.unavailable[name] = str(error)
            if name in self.unavailable:
                raise AgentUnavailable(self.unavailable[name])
            return self._agents[name]

    def release(self, name: str) -> None:
        """Stop the agent of a version that will not be asked for again."""
        with self._lock:
            agent = self._agents.pop(name, None)
        if agent:
            agent.close()

    def close(self) -> None:
        self._closed = True
        for agent in list(self._agents.values()):
            agent.close()
        self._worlds.close()
        self.scorer.close()
        self._models.close()


def _trial(
    request: TrialRequest, key: str, trace: Trace, score: Score, before: list[Trial]
) -> Trial:
    return Trial(
        **score.__dict__,
        case=request.case.id,
        side=request.side,
        number=request.number,
        earlier=request.earlier,
        key=key,
        trace=trace,
        retried=[attempt.cause for attempt in before],
        tools=_tool_hashes(trace) if request.agent.config.agent.proxies else [],
    )


def _tool_hashes(trace: Trace) -> list[str]:
    names = {name for span in trace.spans for name in span.details.get("tools", [])}
    names |= {span.name for span in trace.spans if span.kind == "tool" and span.error is None}
    return sorted(map(tool_hash, names))
