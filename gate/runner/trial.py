"""Playing one trial and recording its trace."""

import contextlib
import time
from typing import Any

from gate.errors import AgentFailure, Unmeasured
from gate.providers.tape import CURRENT_TAPE
from gate.records.agent import AgentConfig
from gate.records.case import BoundCase
from gate.records.model import Models
from gate.records.protocols import Agent
from gate.records.requests import TrialRequest
from gate.records.trace import Ending, Trace
from gate.runner.conversation import Conversation
from gate.runner.session import TrialSession
from gate.store.redaction import rewritten
from gate.syntax.text import encodable
from gate.world.workspace.fresh import Workspace, name_paths
from gate.world.workspace.results import FinishedWorkspace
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
    started, settings, workspace = time.time(), request.agent.config.agent, None
    with contextlib.ExitStack() as stack:
        try:
            if case.world.workspace or settings.needs_workspace:
                workspace = stack.enter_context(worlds.workspaces.open(case, request.agent))
            world = worlds.open(case, request.seed)
        except Unmeasured as error:
            return unplayed(request, error), error
        session = TrialSession(
            case,
            settings,
            world,
            Conversation(case, models),
            seed=request.seed,
            cache_salt=request.number if cached else None,
            renamed=request.renamed_tools,
            workspace=workspace.path if workspace else None,
        )
        if workspace:
            name_paths(workspace.path, session.paths)
        if tape := CURRENT_TAPE.get():
            tape.paths = session.paths
        fault, seconds = _converse(agent, session), session.seconds
        left: dict[str, Any] = {}
        try:
            try:
                left |= world.finish()
            finally:
                if workspace:
                    _inspect(workspace, case, left, fault, settings)
        except Unmeasured as error:
            fault = fault if isinstance(fault, Unmeasured) else error
    trace = Trace(
        started=round(started, 4),
        seconds=round(seconds, 4),
        seed=request.seed,
        ending=_ending(fault),
        detail=encodable(str(fault or "")),
        spans=session.spans,
        unseen_tools=session.unseen_tools,
        stderr=session.stderr,
        **left,
    )
    return rewritten(trace, session.paths.hidden) if session.paths.shown else trace, fault


def _converse(agent: Agent, session: TrialSession) -> Exception | None:
    """Let the agent answer, and return the exception that ended that early, if any."""
    try:
        session.begin_turn(session.input)
        agent.converse(session)
    except (AgentFailure, Unmeasured) as error:
        return session.fault or error
    if session.fault or session.finished:
        return session.fault
    return AgentFailure("crashed", "the agent stopped without a reply")


def _inspect(
    workspace: Workspace,
    case: BoundCase,
    fields: dict[str, Any],
    fault: Exception | None,
    agent: AgentConfig,
) -> None:
    """Add the workspace to a trace's `fields`. Its changes stay there even if this raises."""
    finished = FinishedWorkspace(workspace, case)
    seen = {"marks_calls": agent.marks_calls, "unknown_program": agent.lacks_preset}
    result = fields["workspace"] = finished.result().model_copy(update=seen)
    may_pass = _ending(fault) in ("finished", "truncated", "blocked")
    runs = finished.run([*(case.case.expect if may_pass else []), *case.must_not])
    fields["workspace"] = result.model_copy(update={"runs": runs})


def unplayed(request: TrialRequest, error: Exception) -> Trace:
    """Return the trace of a trial that could not begin."""
    detail = encodable(str(error))
    return Trace(started=round(time.time(), 4), seed=request.seed, ending="error", detail=detail)


def _ending(fault: Exception | None) -> Ending:
    if fault is None:
        return "finished"
    return fault.ending if isinstance(fault, AgentFailure) else "error"
