"""How many requests a provider is sent at once, and when it is given up on."""

import math
import threading
import time
from dataclasses import dataclass

from gate.errors import AgentUnavailable
from gate.providers.http import TimedOut, Unreachable

# An outage is this many different requests given up on, over this many attempts and seconds, with
# no success in between. No single case, and no burst of quick failures, can then end a run.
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
    """Shared by all the threads that use one endpoint.

    The number in flight is halved at a rate limit, and grows by one for each full round of
    successes. Once stopped, every thread that waits here or comes later gets `AgentUnavailable`.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._cause = ""
        self.limit = math.inf
        self._flying: set[Ticket] = set()
        self._round = 0
        self._resume_at = 0.0
        self._failing_since = 0.0
        self._failures = 0
        self._given_up: set[int] = set()

    def enter(self) -> Ticket:
        """Wait for a turn to send. `leave` must follow."""
        with self._changed:
            while not self._stopped.is_set():
                pause = self._resume_at - time.monotonic()
                if pause <= 0 and len(self._flying) + 1 <= self.limit:
                    ticket = Ticket(self._round, time.monotonic())
                    self._flying.add(ticket)
                    return ticket
                self._changed.wait(pause if pause > 0 else None)
        raise AgentUnavailable(self._cause)

    def leave(self, ticket: Ticket, *, succeeded: bool) -> None:
        with self._changed:
            self._flying.remove(ticket)
            if succeeded:
                self.limit += 1 / self.limit
                self._failures = 0
                self._given_up.clear()
            else:
                self._failing_since = self._failing_since if self._failures else time.monotonic()
                self._failures += 1
            # One for the place that is free, and one for the place that may have been added.
            self._changed.notify(2)

    def limited(self, ticket: Ticket) -> None:
        """Lower the limit, once for all the requests that were sent under the same one."""
        with self._changed:
            if ticket.round == self._round:
                self._round += 1
                self.limit = max(1, min(self.limit, len(self._flying)) / 2)

    def pause(self, seconds: float) -> None:
        """Hold back every thread's next request."""
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        """Hold back this thread, unless the throttle is stopped meanwhile."""
        self._stopped.wait(seconds)

    def is_outage(self, request: bytes, attempts: int, cause: BaseException | None) -> bool:
        """Note a request as given up on, and tell whether the provider is plainly down."""
        with self._changed:
            self._given_up.add(hash(request))
            lately = time.monotonic() - _OUTAGE_SECONDS
            if not self._failures or self._failing_since > lately:
                return False
            # Failures come back quickly, while a slow model may still be at work on the rest.
            if any(one.sent < lately for one in self._flying) and not isinstance(cause, TimedOut):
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
