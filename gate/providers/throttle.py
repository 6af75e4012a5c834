"""Limit the concurrent requests to a provider, and detect when it is down."""

import math
import threading
import time
from dataclasses import dataclass

from gate.errors import AgentUnavailable
from gate.providers.http import TimedOut, Unreachable

# It is an outage when this many different requests fail for good, over this many attempts and
# seconds, with no success in between. So one bad case or a burst of failures cannot end a run.
_OUTAGE_REQUESTS = 5
_OUTAGE_ATTEMPTS = 20
_OUTAGE_SECONDS = 5


@dataclass(frozen=True, slots=True, eq=False)
class Ticket:
    """One request in flight."""

    round: int
    """How often the limit had been lowered when it was sent."""
    sent: float


class Throttle:
    """An adaptive limit on requests in flight, shared by all threads that use one endpoint.

    The limit is halved after a rate-limit error, and grows by one for each full round of successes.
    After `stop`, every thread that is waiting or arrives later gets `AgentUnavailable`.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._cause = ""
        self.limit = math.inf
        self._in_flight: set[Ticket] = set()
        self._round = 0
        self._resume_at = 0.0
        self._failing_since = 0.0
        self._failures = 0
        self._busy_since: float | None = None
        self._given_up: set[int] = set()

    def enter(self) -> Ticket:
        """Wait until a request may be sent. The caller must call `leave` afterwards."""
        with self._changed:
            while not self._stopped.is_set():
                pause = self._resume_at - time.monotonic()
                if pause <= 0 and len(self._in_flight) + 1 <= self.limit:
                    ticket = Ticket(self._round, time.monotonic())
                    self._in_flight.add(ticket)
                    return ticket
                self._changed.wait(pause if pause > 0 else None)
        raise AgentUnavailable(self._cause)

    def leave(self, ticket: Ticket, *, succeeded: bool, busy: bool = False) -> None:
        with self._changed:
            self._in_flight.remove(ticket)
            if succeeded:
                self.limit += 1 / self.limit
                self._failures = 0
                self._busy_since = None
                self._given_up.clear()
            else:
                self._failing_since = self._failing_since if self._failures else time.monotonic()
                self._failures += 1
                if busy and self._busy_since is None:
                    self._busy_since = time.monotonic()
            # Wake two threads: one for the freed slot, and one in case the limit has grown.
            self._changed.notify(2)

    def busy_for(self) -> float:
        """Return the seconds since the provider said that it is busy, with no success since."""
        since = self._busy_since
        return 0 if since is None else time.monotonic() - since

    def limited(self, ticket: Ticket) -> None:
        """Halve the limit, but only once for all the requests sent under the same limit."""
        with self._changed:
            if ticket.round == self._round:
                self._round += 1
                self.limit = max(1, min(self.limit, len(self._in_flight)) / 2)

    def pause(self, seconds: float) -> None:
        """Delay every thread's next request."""
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        """Sleep in this thread, and wake early if the throttle is stopped."""
        self._stopped.wait(seconds)

    def is_outage(self, request: bytes, attempts: int, cause: BaseException | None) -> bool:
        """Record that a request failed for good, and return whether the provider is down."""
        with self._changed:
            self._given_up.add(hash(request))
            cutoff = time.monotonic() - _OUTAGE_SECONDS
            if not self._failures or self._failing_since > cutoff:
                return False
            # Failures come back quickly, while a slow model may still be at work on the rest.
            if any(one.sent < cutoff for one in self._in_flight) and not isinstance(
                cause, TimedOut
            ):
                return False
            if isinstance(cause, Unreachable) and self._failures >= attempts:
                return True
            return len(self._given_up) >= _OUTAGE_REQUESTS and self._failures >= _OUTAGE_ATTEMPTS

    def stop(self, cause: str) -> AgentUnavailable:
        """Refuse all further requests. Returns the error, with the first cause that was given."""
        with self._changed:
            self._cause = self._cause or cause
            self._stopped.set()
            self._changed.notify_all()
        return AgentUnavailable(self._cause)
