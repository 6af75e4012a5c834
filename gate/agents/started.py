"""An agent whose service the gate starts with `start`, on a port of its own."""

import contextlib
import errno
import random
import socket
import threading
import time
from collections.abc import Callable

from gate.agents.local import Launcher
from gate.agents.pool import START_SECONDS, with_cause
from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.process.environment import EditEnvironment
from gate.process.shell import describe_exit
from gate.records.protocols import AgentDriver, Session

# These are below the ports that the kernel hands out. One of those could go to a tool server or a
# connection while the service is still starting.
_PORTS = range(20_000, 32_768)
_unused_ports = random.SystemRandom().sample(_PORTS, len(_PORTS))
_POLL_SECONDS = 0.05


class RunningService:
    """One process of the service, with the driver that talks to it and its number of trials."""

    def __init__(
        self, launcher: Launcher, connect: Callable[[int], AgentDriver], proxy: EditEnvironment
    ) -> None:
        self._launcher, self._port = launcher, _free_port()
        self.process = launcher.start_service(self._port, proxy)
        self.driver = connect(self._port)
        self.trials = 0

    def await_listening(self, seconds: float) -> None:
        """Wait until the port accepts a connection. Raises `AgentUnavailable`."""
        deadline = time.monotonic() + seconds
        while 0 not in _probe(self._port):
            if (code := self.process.wait(_POLL_SECONDS)) is not None:
                what = f"{describe_exit(code)} before it listened"
                advice = "" if code else "`start` must keep it in the foreground."
            elif time.monotonic() > deadline:
                what = f"did not listen on port {self._port} within {seconds:g} s"
                advice = "It must take its port from {port} or PORT."
            else:
                continue
            self.close()
            reason = self._launcher.explain(self.process, what, advice)
            raise AgentUnavailable(f"{self._launcher.whose} service {reason}")

    def ending(self, *, suspected: bool) -> str | None:
        """Return how the service ended, or None if it runs.

        If its end is `suspected`, its port is tried too, since a supervisor can outlive it.
        """
        code = self.process.wait(_POLL_SECONDS if suspected else 0)
        if code is None and suspected and not {0, errno.EAGAIN} & _probe(self._port):
            code = self.process.wait(1)
            if code is None:
                return "stopped listening"
        return None if code is None else describe_exit(code)

    def close(self) -> None:
        self.driver.close()
        self.process.close()


class StartedAgent:
    """An `Agent` that starts its service for the first trial, and again after a crash or a hang.

    `connect` returns the driver for a service on a port. Every crash fails a trial: those that
    were running, or else the next.
    """

    def __init__(
        self,
        launcher: Launcher,
        connect: Callable[[int], AgentDriver],
        seconds: float = START_SECONDS,
        proxy: EditEnvironment = dict,
    ) -> None:
        self._proxy = proxy
        self._launcher, self._connect, self._seconds = launcher, connect, seconds
        self._lock = threading.Lock()
        self._current: RunningService | None = None
        self._services: set[RunningService] = set()
        self._unavailable: str | None = None
        self._closed = False

    def converse(self, session: Session) -> None:
        began = time.monotonic()
        try:
            service = self._acquire()
        finally:
            session.extend_deadline(time.monotonic() - began)
        try:
            self._play(service, session)
        finally:
            began = time.monotonic()
            self._release(service)
            session.extend_deadline(time.monotonic() - began)

    def close(self) -> None:
        self._closed = True
        for service in list(self._services):
            service.close()

    def _play(self, service: RunningService, session: Session) -> None:
        fault: AgentFailure | Unmeasured | None = None
        try:
            service.driver.converse(session)
        except (AgentFailure, Unmeasured) as error:
            fault = error
        ending = service.ending(suspected=fault is not None)
        self._require_open()
        if ending or (isinstance(fault, AgentFailure) and fault.ending == "timeout"):
            self._retire(service)
        if ending:
            service.process.close()
        output = self._launcher.last_output(service.process) if ending or fault else ""
        session.log(output)
        if ending:
            raise AgentFailure("crashed", with_cause(f"the service {ending}", output))
        if fault:
            raise fault

    def _acquire(self) -> RunningService:
        with self._lock:
            self._require_open()
            if self._unavailable:
                raise AgentUnavailable(self._unavailable)
            self._current = self._current or self._start()
            self._current.trials += 1
            return self._current

    def _start(self) -> RunningService:
        service = RunningService(self._launcher, self._connect, self._proxy)
        self._services.add(service)
        try:
            # If the agent was closed while the process started, `close` did not see it.
            if self._closed:
                service.close()
            service.await_listening(self._seconds)
        except AgentUnavailable as error:
            self._unavailable = str(error)
            raise
        return service

    def _retire(self, service: RunningService) -> None:
        """Send no more trials to this process."""
        with self._lock:
            if self._current is service:
                self._current = None

    def _release(self, service: RunningService) -> None:
        with self._lock:
            service.trials -= 1
            if not service.trials and service is not self._current:
                service.close()
                self._services.discard(service)

    def _require_open(self) -> None:
        """Raise `Unmeasured` after `close`, so that the agent is not blamed for being stopped."""
        if self._closed:
            raise Unmeasured("the run was stopped")


def _free_port() -> int:
    """Return a port that nothing on this machine uses, and that no other service was given."""
    while _unused_ports:
        port = _unused_ports.pop()
        with contextlib.suppress(OSError), socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
            if 0 not in _probe(port):
                return port
    raise AgentUnavailable("there is no free port for the service")


def _probe(port: int) -> set[int]:
    """Return the `errno` of a connection to each loopback address: 0, or `EAGAIN` if it is busy."""
    results = set()
    for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with contextlib.suppress(OSError), socket.socket(family) as probe:
            probe.settimeout(1)
            results.add(probe.connect_ex((host, port)))
    return results
