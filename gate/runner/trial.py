"""Playing one trial and recording its trace."""

import time
from pathlib import Path
from typing import Any

from gate.errors import AgentFailure, Unmeasured
from gate.records.case import BoundCase
from gate.records.model import Models
from gate.records.protocols import Agent
from gate.records.requests import TrialRequest
from gate.records.trace import Ending, Trace
from gate.runner.conversation import Conversation
from gate.runner.session import TrialSession
from gate.syntax.text import encodable
from gate.world.worlds import Worlds


def play(
    request: TrialRequest,
    case: BoundCase,
    agent: Agent,
    *,
    worlds: Worlds,
    models: Models,
    cached: bool,
) -> tuple[Trace, Exception | None]:
    """Play a trial. Return its trace, and the exception that ended it early, if any.

    `case` is the request's case with its `vary` values drawn.
    """
    if not (case.world.workspace or request.agent.config.agent.files):
        return _play(request, case, agent, worlds, models, cached, None)
    with worlds.workspaces.open(case, request.agent) as workspace:
        return _play(request, case, agent, worlds, models, cached, workspace.path)


def _play(
    request: TrialRequest,
    case: BoundCase,
    agent: Agent,
    worlds: Worlds,
    models: Models,
    cached: bool,
    workspace: Path | None,
) -> tuple[Trace, Exception | None]:
    started, seed = time.time(), request.seed
    try:
        world = worlds.open(case, seed)
    except Unmeasured as error:
        return unplayed(request, error), error
    user = Conversation(case, models)
    session = TrialSession(
        case,
        request.agent.config.agent,
        world,
        user,
        seed=seed,
        cache_salt=request.number if cached else None,
        renamed=request.renamed_tools,
        workspace=workspace,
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


def unplayed(request: TrialRequest, error: Exception) -> Trace:
    """Return the trace of a trial that could not begin."""
    detail = encodable(str(error))
    return Trace(started=round(time.time(), 4), seed=request.seed, ending="error", detail=detail)


def _ending(fault: Exception | None) -> Ending:
    if fault is None:
        return "finished"
    return fault.ending if isinstance(fault, AgentFailure) else "error"
