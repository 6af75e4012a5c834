"""How many requests a provider is sent at once, and when it is given up on."""

import math
import threading
import time

from gate.errors import Hopeless

# An outage is this many different requests given up on, over this many attempts and seconds, with
# no success in between. No single case, and no burst of quick failures, can then end a run.
_OUTAGE_REQUESTS = 5
_OUTAGE_ATTEMPTS = 20
_OUTAGE_SECONDS = 5


class Throttle:
    """Shared by all the threads that use one endpoint.

    The number in flight is halved at a rate limit, and grows by one for each full round of
    successes. Once stopped, every thread that waits here or comes later gets `Hopeless`.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._cause = ""
        self.limit = math.inf
        self._flying = 0
        self._round = 0
        self._resume_at = 0.0
        self._failing_since = 0.0
        self._failures = 0
        self._given_up: set[int] = set()

    def enter(self) -> int:
        """Wait for a turn to send. Returns the round, for `limited`; `leave` must follow."""
        with self._changed:
            while not self._stopped.is_set():
                pause = self._resume_at - time.monotonic()
                if pause <= 0 and self._flying + 1 <= self.limit:
                    self._flying += 1
                    return self._round
                self._changed.wait(pause if pause > 0 else None)
        raise Hopeless(self._cause)

    def leave(self, *, succeeded: bool) -> None:
        with self._changed:
            self._flying -= 1
            if succeeded:
                self.limit += 1 / self.limit
                self._failures = 0
                self._given_up.clear()
            else:
                self._failing_since = self._failing_since if self._failures else time.monotonic()
                self._failures += 1
            # One for the place that is free, and one for the place that may have been added.
            self._changed.notify(2)

    def limited(self, sent_in: int) -> None:
        """Lower the limit, once for all the requests that were sent under the same one."""
        with self._changed:
            if sent_in == self._round:
                self._round += 1
                self.limit = max(1, min(self.limit, self._flying) / 2)

    def pause(self, seconds: float) -> None:
        """Hold back every thread's next request."""
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        """Hold back this thread, unless the throttle is stopped meanwhile."""
        self._stopped.wait(seconds)

    def is_outage(self, request: bytes, attempts: int, *, unreachable: bool) -> bool:
        """Note a request as given up on, and tell whether the provider is plainly down."""
        with self._changed:
            self._given_up.add(hash(request))
            if not self._failures or time.monotonic() - self._failing_since < _OUTAGE_SECONDS:
                return False
            if unreachable and self._failures >= attempts:
                return True
            return len(self._given_up) >= _OUTAGE_REQUESTS and self._failures >= _OUTAGE_ATTEMPTS

    def stop(self, cause: str) -> Hopeless:
        """Refuse all further requests. Returns the error, with the first cause that was given."""
        with self._changed:
            self._cause = self._cause or cause
            self._stopped.set()
            self._changed.notify_all()
        return Hopeless(self._cause)
