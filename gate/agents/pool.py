"""An agent's running processes, each of which is lent to a trial once it has sent "ready"."""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from gate.agents.exchange import agent_error
from gate.agents.messages import MessageReader
from gate.errors import AgentFailure, AgentUnavailable, ProviderOutage, StartFailure, Unmeasured
from gate.process.worker import PoolClosed, Worker, WorkerDied, WorkerPool
from gate.records.protocols import Session
from gate.syntax.wording import shortened

START_SECONDS = 120
READY_AGAIN_SECONDS = 10
"""How long a process that has replied may take to be ready again, before it is replaced."""

# Importing a framework takes seconds of CPU. Sixty-four at once would all miss their deadline.
_START_SLOTS = threading.BoundedSemaphore(2 * (os.cpu_count() or 1))
_STOPPED = "the run was stopped"
# As Python and Node.js word it. A path, or a module inside a package, is the agent's own mistake.
_MISSING_PACKAGE = re.compile(
    r"No module named '((?:google\.)?\w+)'|Cannot find (?:package|module) '(@?\w[^']*)'"
)


class AgentProcess:
    """A running agent, and whether its latest "ready" message asked for the tool server."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.receive = MessageReader(worker).receive
        self.wants_server = False

    def await_ready(self, seconds: float) -> None:
        """Wait for a "ready" message, dropping any that are left over from the last turn."""
        deadline = time.monotonic() + seconds
        while (message := self.receive(deadline - time.monotonic())).get("type") != "ready":
            if message.get("type") == "error":
                raise agent_error(message)
        self.wants_server = message.get("server") is True


class AgentPool:
    """A `WorkerPool` of an agent's processes, with the readiness hooks of the line protocol.

    `launch` starts a process. With `reuse`, one that finished a trial normally serves another.
    """

    def __init__(self, launch: Callable[[], Worker], *, reuse: bool) -> None:
        self._launch = launch
        self._workers = WorkerPool(self._start, reuse=reuse, start_slots=_START_SLOTS)
        self._ever_ready = self._start_timed_out = False

    @contextlib.contextmanager
    def lend(self, session: Session) -> Iterator[AgentProcess]:
        """Yield a process that is ready for a turn and has no output left from another trial.

        The wait for it does not count against the trial's time limit.
        """
        began = time.monotonic()
        try:
            process = self._workers.acquire(partial(self._await_start, session), self._await_reuse)
        except PoolClosed:
            raise Unmeasured(_STOPPED) from None
        except AgentFailure as failure:
            if self._ever_ready:
                raise
            raise _start_error(failure) from None
        finally:
            session.extend_deadline(time.monotonic() - began)
        healthy = False
        try:
            yield process
            healthy = True
        except ProviderOutage:
            healthy = True
            raise
        except AgentFailure:
            self._require_open()
            raise
        finally:
            self._workers.release(process.worker, healthy=healthy)

    def close(self) -> None:
        """Kill every process, including those that are lent."""
        self._workers.close()

    def _require_open(self) -> None:
        """Raise `Unmeasured` after `close`, so that the agent is not blamed for being killed."""
        if self._workers.closed:
            raise Unmeasured(_STOPPED)

    def _start(self) -> Worker:
        if self._start_timed_out and not self._ever_ready:
            raise _start_timeout()
        return self._launch()

    def _await_start(self, session: Session, worker: Worker) -> AgentProcess:
        process = AgentProcess(worker)
        try:
            process.await_ready(START_SECONDS)
        except TimeoutError:
            self._start_timed_out = True
            raise _start_timeout() from None
        except WorkerDied as death:
            self._require_open()
            raise crash_failure(
                worker, session, f"before it was ready, the agent {death}"
            ) from None
        finally:
            if logged := worker.take_stderr():
                session.log(logged)
        self._ever_ready = True
        return process

    def _await_reuse(self, worker: Worker) -> AgentProcess | None:
        process = AgentProcess(worker)
        try:
            process.await_ready(READY_AGAIN_SECONDS)
        except TimeoutError:
            self._workers.reuse = False
            return None
        except (WorkerDied, AgentFailure, Unmeasured):
            return None
        # Drop what it has logged. That belongs to the last trial, which may have been held out.
        worker.take_stderr()
        return process


def crash_failure(worker: Worker, session: Session, what: str) -> AgentFailure:
    """Return a failure that quotes the line of the agent's log that most likely gives the cause."""
    logged = worker.take_stderr()
    session.log(logged)
    return AgentFailure("crashed", with_cause(what, logged))


def with_cause(what: str, logged: str) -> str:
    """Return `what`, followed by the line of a log that most likely gives its cause."""
    lines = [line.strip() for line in logged.splitlines() if line.strip()]
    last = ([line for line in lines if "error" in line.lower()] or lines)[-1:]
    return shortened(": ".join([what, *last]), 500)


def _start_error(failure: AgentFailure) -> Exception:
    """Return why an agent never started. One that lacks a package has not been measured."""
    if found := _MISSING_PACKAGE.search(str(failure)):
        name = found[1] or found[2]
        return AgentUnavailable(
            f'the agent cannot import "{name}". If that is a package, add it to the dependencies '
            "that `agent.setup` or the agent's Dockerfile installs, or name a Python that has it "
            f"in `agent.interpreter`. {str(failure).partition('. If it is a package')[0]}"
        )
    return StartFailure(failure.ending, str(failure))


def _start_timeout() -> AgentFailure:
    detail = f'the agent did not start and send {{"type": "ready"}} within {START_SECONDS} s'
    return AgentFailure("timeout", detail)
