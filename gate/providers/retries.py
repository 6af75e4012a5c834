"""Retry the requests to one provider, within its rate limits. Only this module retries them."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from gate.errors import AgentFailure, Unmeasured
from gate.providers.faults import AttemptFailed, wait_for_reset
from gate.providers.http import NoResponse, Response
from gate.providers.throttle import Throttle

T = TypeVar("T")
Attempt = Callable[[], tuple[Response, T]]
"""Sends a request once, and returns the response with what was read from it."""


class TooLong(Unmeasured):
    """The conversation does not fit the model's context window."""


@dataclass(frozen=True, slots=True)
class Success(Generic[T]):
    """A successful response, with the value that was read from it."""

    value: T
    body: bytes
    seconds: float
    """How long the successful attempt took."""
    retries: int


class Retrier:
    """Retries the requests of many threads to `host`, and keeps `key` out of its errors.

    Malformed output is asked for again only with `retry_malformed`. For the model under test that
    would hide a failure, so it raises `AgentFailure`.
    """

    def __init__(self, host: str, key: str, retries: int, *, retry_malformed: bool = False) -> None:
        self._host, self._key, self._retries = host, key, retries
        self._retried = {"retry", "slow-down", *(["malformed"] if retry_malformed else [])}
        self._throttle = Throttle()

    def run(self, request: bytes, attempt: Attempt[T]) -> Success[T]:
        """Call `attempt` until it raises neither `AttemptFailed` nor `NoResponse`.

        Raises `Unmeasured` when retries run out, and `AgentUnavailable` if all requests will fail.
        """
        retries = 0
        while True:
            try:
                return self._attempt(attempt, retries)
            except AttemptFailed as failure:
                if failure.remedy not in self._retried or retries == self._retries:
                    raise self._give_up(request, failure, retries + 1) from None
                backoff = min(8, 0.5 * 2 ** min(retries, 4)) * random.uniform(0.75, 1)
                self._throttle.sleep(backoff if failure.wait is None else failure.wait)
            retries += 1

    def describe(self, error: Exception) -> str:
        """Return an error as one short line that names the host."""
        # Servers quote a key that they refuse. Redact before truncating, which could split the key.
        text = str(error).replace(self._key, "***") if self._key else str(error)
        text = " ".join(text.split())
        return f"{self._host}: {text[:400]}{'...' if len(text) > 400 else ''}"

    def close(self) -> None:
        self._throttle.stop("the run was stopped")

    def _attempt(self, attempt: Attempt[T], retries: int) -> Success[T]:
        ticket = self._throttle.enter()
        succeeded = False
        try:
            response, value = attempt()
            succeeded = True
        except NoResponse as error:
            raise AttemptFailed(str(error)) from error
        except AttemptFailed as failure:
            if failure.remedy == "slow-down":
                self._throttle.limited(ticket)
                self._throttle.pause(failure.wait or 0)
            raise
        else:
            if wait := wait_for_reset(response.headers):
                self._throttle.pause(wait)
            return Success(value, response.body, time.monotonic() - ticket.sent, retries)
        finally:
            self._throttle.leave(ticket, succeeded=succeeded)

    def _give_up(self, request: bytes, failure: AttemptFailed, attempts: int) -> Exception:
        cause = self.describe(failure) + (f" ({attempts} attempts)" if attempts > 1 else "")
        if failure.remedy == "too-long":
            return TooLong(cause)
        if failure.remedy == "malformed":
            cause = f"the server refused the model's malformed output: {cause}"
            retried = "malformed" in self._retried
            return Unmeasured(cause) if retried else AgentFailure("crashed", cause)
        if failure.remedy == "stop":
            return self._throttle.stop(cause)
        if self._throttle.is_outage(request, attempts, failure.__cause__):
            return self._throttle.stop(f"every request is failing: {cause}")
        return Unmeasured(cause)
