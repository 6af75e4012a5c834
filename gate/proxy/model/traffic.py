"""One trial's requests that are under way, and the failures that the agent has not overcome."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gate.errors import AgentFailure, Unmeasured
from gate.records.protocols import FullSession

Fault = AgentFailure | Unmeasured
Recovery = Literal["never", "same request", "any answer", "any reply"]
"""What shows that the agent has overcome a failure. Each value includes those before it."""


@dataclass(frozen=True, slots=True)
class RequestFailure:
    fault: Fault
    recovery: Recovery


class Traffic:
    """Safe across threads.

    An agent may catch a provider's error and apologise to the user. That reply says nothing about
    the agent, so the failure is kept here, and ends the trial as it would a `model` agent's.
    """

    def __init__(self, session: FullSession) -> None:
        self.requests = 0
        self._session = session
        self._changed = threading.Condition()
        self._in_flight = self._begun_in_time = 0
        self._failures: dict[int, RequestFailure] = {}

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        """Count a request as under way until the block ends."""
        in_time = not self._session.overdue
        with self._changed:
            self.requests += 1
            self._in_flight += 1
            self._begun_in_time += in_time
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._begun_in_time -= in_time
                self._changed.notify_all()

    @property
    def awaits_provider(self) -> bool:
        """Whether a request that began before the trial's deadline is still under way."""
        return self._begun_in_time > 0

    def await_requests(self, seconds: float) -> bool:
        """Wait until no request is under way, and return whether that is so."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._in_flight, seconds)

    def failed(self, request: bytes, fault: Fault, recovery: Recovery) -> None:
        with self._changed:
            known = self._failures.get(hash(request))
            if not (known and known.recovery == "never"):
                self._failures[hash(request)] = RequestFailure(fault, recovery)

    def succeeded(self, request: bytes, *, by_model: bool) -> None:
        """Forget the failures that this success overcomes."""
        lasting = ("never", "same request")
        with self._changed:
            self._failures = {
                key: failure
                for key, failure in self._failures.items()
                if failure.recovery == "never"
                or (key != hash(request) and (failure.recovery in lasting or not by_model))
            }

    def replied(self) -> None:
        """Forget the failures that an agent overcomes by replying at all."""
        with self._changed:
            failures = self._failures.items()
            self._failures = {key: each for key, each in failures if each.recovery != "any reply"}

    def fault(self, recovery: Recovery | None = None) -> Fault | None:
        """Return the first failure that stands, of any kind or of one."""
        with self._changed:
            standing = self._failures.values()
            return next(
                (each.fault for each in standing if recovery in (None, each.recovery)), None
            )
