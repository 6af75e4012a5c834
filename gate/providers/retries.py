"""Retry the requests to one provider, within its rate limits. Only this module retries them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from gate.errors import AgentFailure, Unmeasured
from gate.providers.backoff import with_retries
from gate.providers.exchange import Response
from gate.providers.faults import AttemptFailed, wait_for_reset
from gate.providers.finish import MALFORMED_OUTPUT
from gate.providers.http import NoResponse
from gate.providers.throttle import Throttle

T = TypeVar("T")
Attempt = Callable[[], tuple[Response, T]]
"""Sends a request once, and returns the response with what was read from it."""


class TooLong(Unmeasured):
    """The conversation does not fit the model's context window."""


class Blocked(Unmeasured):
    """The provider's content policy refuses the request, and would do so again."""


def as_agent_fault(error: AgentFailure | Unmeasured) -> AgentFailure | Unmeasured:
    """Return what a failed request means if it was made for the agent under test."""
    if isinstance(error, TooLong):
        return AgentFailure("limit", f"the context window is full: {error}")
    return AgentFailure("blocked", str(error)) if isinstance(error, Blocked) else error


class Success(NamedTuple, Generic[T]):
    """A successful response, with the value that was read from it."""

    value: T
    body: bytes
    seconds: float
    """How long the successful attempt took."""
    retries: int


class Retrier:
    """Retries the requests of many threads to `host`, and keeps `key` and `secrets` out of errors.

    Malformed output is asked for again only with `retry_malformed`. For the model under test that
    would hide a failure, so it raises `AgentFailure`.
    """

    def __init__(
        self,
        host: str,
        key: str,
        retries: int | None,
        *,
        retry_malformed: bool = False,
        secrets: Iterable[str] = (),
    ) -> None:
        self._host, self._retries, self._retry_malformed = host, retries, retry_malformed
        self._secrets = sorted({key, *secrets} - {""}, key=len, reverse=True)
        self._throttle = Throttle()

    def run(self, request: bytes, attempt: Attempt[T]) -> Success[T]:
        """Call `attempt` until it raises neither `AttemptFailed` nor `NoResponse`.

        Raises `Unmeasured` when retries run out, and `AgentUnavailable` if all requests will fail.
        """
        attempts = 0

        def once(retries: int) -> Success[T]:
            nonlocal attempts
            attempts = retries + 1
            return self._attempt(attempt, retries)

        try:
            return with_retries(once, self._retries, self._throttle.busy_for, self._throttle.sleep)
        except AttemptFailed as failure:
            raise self._give_up(request, failure, attempts) from None

    def describe(self, error: Exception) -> str:
        """Return an error as one short line that names the host."""
        # Servers quote a key that they refuse. Redact before truncating, which could split the key.
        text = str(error)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        text = " ".join(text.split())
        return f"{self._host}: {text[:400]}{'...' if len(text) > 400 else ''}"

    def close(self) -> None:
        self._throttle.stop("the run was stopped")

    def _attempt(self, attempt: Attempt[T], retries: int) -> Success[T]:
        ticket = self._throttle.enter()
        succeeded = busy = False
        try:
            response, value = attempt()
            succeeded = True
        except NoResponse as error:
            raise AttemptFailed(str(error)) from error
        except AttemptFailed as failure:
            busy = failure.busy
            if failure.remedy == "malformed" and self._retry_malformed:
                raise AttemptFailed(f"{MALFORMED_OUTPUT}: {failure}") from None
            if failure.remedy == "slow-down":
                self._throttle.limited(ticket)
                self._throttle.pause(failure.wait or 0)
            raise
        else:
            if wait := wait_for_reset(response.headers):
                self._throttle.pause(wait)
            return Success(value, response.body, time.monotonic() - ticket.sent, retries)
        finally:
            self._throttle.leave(ticket, succeeded=succeeded, busy=busy)

    def _give_up(self, request: bytes, failure: AttemptFailed, attempts: int) -> Exception:
        cause = self.describe(failure) + (f" ({attempts} attempts)" if attempts > 1 else "")
        if failure.remedy == "too-long":
            return TooLong(cause)
        if failure.remedy == "malformed":
            return AgentFailure("crashed", f"{MALFORMED_OUTPUT}: {cause}")
        if failure.remedy == "blocked":
            return Blocked(cause)
        if failure.remedy == "stop":
            return self._throttle.stop(cause)
        if self._throttle.is_outage(request, attempts, failure.__cause__):
            return self._throttle.stop(f"every request is failing: {cause}")
        return Unmeasured(cause)
