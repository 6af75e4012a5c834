"""The agents, worlds and scorer that serve one set of cases."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.agents.kinds import open_agent
from gate.app.scorer import Scorer
from gate.errors import Hopeless, InputError, Unmeasured
from gate.providers.models import ModelClients
from gate.records.config import Config
from gate.records.protocols import Agent
from gate.records.trace import Trace
from gate.records.trial import Score, Trial
from gate.runner.trial import Job, play, unplayed
from gate.world.variation import instantiate
from gate.world.worlds import Worlds

ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Contender:
    """An agent to be measured. `stands_for` is its folder in the checkout, if it is an export."""

    config: Config
    root: Path
    fingerprint: str
    stands_for: Path | None = None


class Lane:
    """Held-out cases have a lane of their own.

    So no process that has seen one ever serves a scenario, whose trace and errors are shown.
    """

    def __init__(
        self,
        config: Config,
        sides: Mapping[str, Contender],
        cache: Path | None,
        hopeless: str | None,
    ) -> None:
        self._sides, self._cache = sides, cache
        self._worlds = Worlds()
        self._models = ModelClients(config)
        self.scorer = Scorer(self._models)
        self._lock = threading.Lock()
        self._agents: dict[str, Agent] = {}
        self._hopeless: dict[str, Exception] = {"change": Hopeless(hopeless)} if hopeless else {}

    def run(self, job: Job, key: str, stored: Trace | None = None) -> list[Trial]:
        """Every attempt at a trial: one that ends in an error is replaced, up to twice.

        Where only the scoring failed, the same trace is scored again: replacing it would favour
        traces that are easy to score. A `stored` trace is only ever scored.
        """
        attempts: list[Trial] = []
        about: dict[str, Any] = {"case": job.case.id, "side": job.side, "number": job.number}
        for _ in range(ATTEMPTS):
            trace, score = self._attempt(job, stored)
            trial = Trial(**score.__dict__, **about, earlier=job.earlier, key=key, trace=trace)
            attempts = [*(attempts[:-1] if stored else attempts), trial]
            if score.outcome != "error" or job.agent in self._hopeless:
                break
            stored = None if trace.ending == "error" else trace
        return attempts

    def _attempt(self, job: Job, trace: Trace | None) -> tuple[Trace, Score]:
        try:
            case = instantiate(job.case, job.seed)
            if trace is None:
                trace, fault = play(
                    job,
                    case,
                    self._agent(job.agent),
                    config=self._sides[job.agent].config.agent,
                    worlds=self._worlds,
                    models=self._models,
                    cached=self._cache is not None,
                )
                if isinstance(fault, Hopeless):
                    self._hopeless.setdefault(job.agent, fault)
            return trace, self.scorer.score(case, trace)
        except Unmeasured as error:
            trace = trace or unplayed(job, error)
            return trace, Score(outcome="error", cause=trace.detail or str(error))

    def _agent(self, side: str) -> Agent:
        with self._lock:
            if side not in self._agents and side not in self._hopeless:
                contender = self._sides[side]
                try:
                    self._agents[side] = open_agent(
                        contender.config,
                        contender.root,
                        stands_for=contender.stands_for,
                        cache=self._cache,
                    )
                except (Unmeasured, InputError) as error:
                    self._hopeless[side] = error
            if side in self._hopeless:
                raise Hopeless(str(self._hopeless[side]))
            return self._agents[side]

    def obstacle(self, side: str) -> str | None:
        """Why no trial of that agent can be measured, if so."""
        return str(self._hopeless[side]) if side in self._hopeless else None

    def close(self) -> None:
        self._hopeless |= dict.fromkeys(self._sides, Hopeless("the run has ended"))
        for agent in list(self._agents.values()):
            agent.close()
        self._worlds.close()
        self.scorer.close()
        self._models.close()
