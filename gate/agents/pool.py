"""Starting an agent's programs and reusing them, on time that is not charged to the trial."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from gate.agents.exchange import Outage
from gate.agents.lines import Program, crash
from gate.errors import AgentFailure, Unmeasured
from gate.process.worker import Worker, WorkerDied
from gate.records.protocols import Session

START_SECONDS = 120
RETURN_SECONDS = 10
"""How long a program that has replied may take to be ready again, before it is replaced."""

# Importing a framework takes seconds of CPU. Sixty-four at once would all miss their deadline.
_STARTING = threading.BoundedSemaphore(2 * (os.cpu_count() or 1))


class Pool:
    """Programs made by `launch`. With `reuse`, one that ended its trial well serves another."""

    def __init__(self, launch: Callable[[], Worker], *, reuse: bool) -> None:
        self._launch, self._reuse = launch, reuse
        self._lock = threading.Lock()
        self._idle: list[Program] = []
        self._running: set[Worker] = set()
        self._closed = self._ever_ready = self._hangs = False

    @contextlib.contextmanager
    def lend(self, session: Session) -> Iterator[Program]:
        began = time.monotonic()
        try:
            program = self._take_idle() or self._start(session)
        finally:
            session.excuse(time.monotonic() - began)
        sound = False
        try:
            yield program
            sound = True
        except Outage:
            sound = True
            raise
        except AgentFailure:
            self._require_open()
            raise
        finally:
            with self._lock:
                if kept := sound and self._reuse and not self._closed:
                    self._idle.append(program)
            if not kept:
                self._discard(program.worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            running = list(self._running)
        for worker in running:
            worker.kill()
        for program in idle:
            self._discard(program.worker)

    def _require_open(self) -> None:
        if self._closed:
            raise Unmeasured("the run was stopped")

    def _take_idle(self) -> Program | None:
        while True:
            with self._lock:
                if not self._idle:
                    return None
                program = self._idle.pop()
            try:
                program.await_ready(RETURN_SECONDS)
            except TimeoutError:
                self._reuse = False
            except (WorkerDied, AgentFailure, Unmeasured):
                pass
            else:
                # What it logged since belongs to the last trial, which may have been held out.
                program.worker.take_stderr()
                return program
            self._discard(program.worker)

    def _start(self, session: Session) -> Program:
        with _STARTING, contextlib.ExitStack() as on_failure:
            if idle := self._take_idle():
                return idle
            self._require_open()
            if self._hangs and not self._ever_ready:
                raise _never_ready()
            program = Program(self._launch())
            on_failure.callback(self._discard, program.worker)
            with self._lock:
                self._running.add(program.worker)
            self._require_open()
            self._await_start(program, session)
            on_failure.pop_all()
            return program

    def _await_start(self, program: Program, session: Session) -> None:
        try:
            program.await_ready(START_SECONDS)
            self._ever_ready = True
        except TimeoutError:
            self._hangs = True
            raise _never_ready() from None
        except WorkerDied as death:
            self._require_open()
            raise crash(
                program.worker, session, f"before it was ready, the agent {death}"
            ) from None
        finally:
            if logged := program.worker.take_stderr():
                session.log(logged)

    def _discard(self, worker: Worker) -> None:
        with self._lock:
            self._running.discard(worker)
        worker.close()


def _never_ready() -> AgentFailure:
    detail = f'the agent did not start and send {{"type": "ready"}} within {START_SECONDS} s'
    return AgentFailure("timeout", detail)
