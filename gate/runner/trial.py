"""Playing one trial to its end, whatever that is."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gate.errors import AgentFailure, Unmeasured
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase
from gate.records.model import Models
from gate.records.protocols import Agent
from gate.records.trace import Ending, Trace
from gate.runner.conversation import Conversation
from gate.runner.session import TrialSession, encodable
from gate.syntax.trees import digest
from gate.world.worlds import Worlds


@dataclass(frozen=True)
class Job:
    """A trial to be run."""

    case: BoundCase
    side: str = "change"
    number: int = 0
    earlier: bool = False
    renamed: Mapping[str, str] = field(default_factory=dict)
    by: str | None = None
    """Which agent plays it, where a side has several."""

    @property
    def agent(self) -> str:
        return self.by or self.side

    @cached_property
    def seed(self) -> int:
        """The same on every side, so that base and change meet the same variation."""
        return int(digest([self.case.id, self.number], 7), 16)


def play(
    job: Job,
    case: BoundCase,
    agent: Agent,
    *,
    config: AgentConfig,
    worlds: Worlds,
    models: Models,
    cached: bool,
) -> tuple[Trace, Exception | None]:
    """The trace of `job`, played as `case` (its own, varied), and what cut it short."""
    started, seed = time.time(), job.seed
    try:
        world = worlds.open(case, seed)
    except Unmeasured as error:
        return unplayed(job, error), error
    user = Conversation(case, models)
    session = TrialSession(
        case,
        config,
        world,
        user,
        seed=seed,
        cache_salt=job.number if cached else None,
        renamed=job.renamed,
    )
    fault: Exception | None = None
    try:
        session.begin_turn(session.input)
        agent.converse(session)
        if not session.finished:
            fault = AgentFailure("crashed", "the agent stopped without a reply")
    except (AgentFailure, Unmeasured) as error:
        fault = error
    fault, seconds = session.fault or fault, session.seconds
    left: dict[str, Any] = {}
    try:
        left = world.finish()
    except Unmeasured as error:
        fault = fault if isinstance(fault, Unmeasured) else error
    trace = Trace(
        started=round(started, 4),
        seconds=round(seconds, 4),
        seed=seed,
        ending=_ending(fault),
        detail=encodable(str(fault or "")),
        spans=session.spans,
        unseen_tools=session.unseen_tools,
        stderr=session.stderr,
        **left,
    )
    return trace, fault


def unplayed(job: Job, error: Exception) -> Trace:
    """The trace of a trial that could not begin."""
    detail = encodable(str(error))
    return Trace(started=round(time.time(), 4), seed=job.seed, ending="error", detail=detail)


def _ending(fault: Exception | None) -> Ending:
    if fault is None:
        return "finished"
    return fault.ending if isinstance(fault, AgentFailure) else "error"
