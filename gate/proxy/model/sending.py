"""Sending one of the agent's requests to the provider until it succeeds, as for a `model` agent."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection
from typing import Protocol, TypeVar

from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.providers.exchange import OpenResponse, Response
from gate.providers.faults import AttemptFailed
from gate.providers.http import NoResponse
from gate.providers.retries import Blocked, Success, as_agent_fault
from gate.providers.tape import NotRecorded, Purpose, Read
from gate.proxy.model.session import ProxiedSession
from gate.proxy.model.traffic import Fault, Recovery
from gate.proxy.model.upstream import AgentRequest, Upstream

T = TypeVar("T")


class Outlet(Protocol):
    """The agent's connection, for a response that is passed on as it arrives."""

    started: bool

    @property
    def gone(self) -> bool:
        """Whether the agent has stopped waiting for the response."""

    def start(self, status: int, headers: dict[str, str]) -> None: ...

    def write(self, data: bytes) -> None: ...


class Abandoned(Exception):
    """The agent no longer waits for the request."""


class SendFailed(Exception):
    """A request failed for good. `response` is what the agent is told, if it can still be told."""

    def __init__(self, fault: Fault, response: Response | None) -> None:
        super().__init__(str(fault))
        self.response = response


class Sender:
    """Sends the requests that it takes to answer `original`, and notes their failures."""

    def __init__(
        self, original: AgentRequest, upstream: Upstream, session: ProxiedSession, outlet: Outlet
    ) -> None:
        self.upstream, self.outlet = upstream, outlet
        self.refusal: Response | None = None
        """The provider's response to the latest attempt, if that was an error."""
        self.identity = original.path.encode() + original.body
        self._session = session
        self._transient = False
        self._attempts = 0

    def send(self, attempt: Callable[[], tuple[Response, T]]) -> Success[T]:
        """Retry `attempt`, at no cost to the trial's time limit. Raises `SendFailed`."""
        counted = time.monotonic()

        def timed() -> tuple[Response, T]:
            nonlocal counted
            self._session.extend_deadline(time.monotonic() - counted)
            counted = time.monotonic()
            return self._attempt(attempt)

        try:
            return self.upstream.retrier.run(self.identity, timed)
        except (AgentFailure, Unmeasured) as error:
            self._session.extend_deadline(time.monotonic() - counted)
            fault = as_agent_fault(error)
            self.note_failure(fault, self._recovery(error))
            raise SendFailed(fault, self._response_to(error)) from None

    def exchange(
        self, request: AgentRequest, read: Read[T], purpose: Purpose, added: Collection[str] = ()
    ) -> T:
        """Send a request once, through the trial's tape if it has one.

        `added` names the fields that are the proxy's own.
        """
        if (tape := self._session.tape) is None:
            return self.upstream.send(request, read)
        return tape.exchange(
            self.upstream.describe(request, added),
            lambda reader: self.upstream.send(request, reader),
            read,
            purpose=purpose,
            # A replay is charged the time that the provider once took.
            took=lambda seconds: self._session.extend_deadline(-seconds),
        )

    def whole(self, response: OpenResponse) -> Response:
        """Read a response to its end, and keep it for the agent if it is an error."""
        read = response.read()
        self.refusal = read if read.status >= 400 else None
        return read

    def pass_on(self, response: OpenResponse, data: bytes) -> None:
        """Give the agent the next bytes of a response."""
        if not self.outlet.started:
            head = self.upstream.for_agent(Response(response.status, response.headers, b""))
            self.outlet.start(head.status, head.headers)
        self.outlet.write(self.upstream.without_key(data))

    def note_failure(self, fault: Fault, recovery: Recovery) -> None:
        self._session.traffic.failed(self.identity, fault, recovery)

    def note_success(self, *, by_model: bool) -> None:
        if not self.outlet.gone:
            self._session.traffic.succeeded(self.identity, by_model=by_model)

    def _attempt(self, attempt: Callable[[], tuple[Response, T]]) -> tuple[Response, T]:
        if self.outlet.gone:
            raise Abandoned
        self._attempts += 1
        self.refusal = None
        try:
            return attempt()
        except (AttemptFailed, NoResponse) as error:
            remedy = error.remedy if isinstance(error, AttemptFailed) else "retry"
            self._transient = remedy in ("retry", "slow-down")
            if not self._transient:
                raise
            # The agent may give up before the retries are over.
            self.note_failure(Unmeasured(self.upstream.retrier.describe(error)), "same request")
            if self.outlet.started:
                raise AttemptFailed(f"the stream broke off: {error}", "give-up") from error
            raise

    def _recovery(self, error: Fault) -> Recovery:
        if isinstance(error, AgentUnavailable):
            return "never"
        if isinstance(error, Blocked):
            return "any reply"
        return "same request" if self._transient else "any answer"

    def _response_to(self, error: Fault) -> Response | None:
        if self.outlet.started:
            return None
        response = self.refusal or error_response(
            400 if isinstance(error, NotRecorded) else 502, str(error)
        )
        if self._attempts > 1 or isinstance(error, AgentUnavailable):
            # OpenAI's and Anthropic's SDKs obey this, and do not repeat all the retries.
            response.headers["x-should-retry"] = "false"
        return self.upstream.for_agent(response)


def error_response(status: int, message: str) -> Response:
    """Return an error of the proxy's own, in a shape that every provider's SDK can read."""
    error = {"code": status, "type": "gate_error", "message": f"Agent Gate: {message}"}
    body = json.dumps({"type": "error", "error": error}).encode()
    return Response(status, {"content-type": "application/json"}, body)
