"""The `http` agent: a running service that receives each turn and calls the tool server."""

import contextlib
import threading
import time
from concurrent.futures import Future, wait

from gate.agents.exchange import Exchange
from gate.agents.service_replies import read_reply
from gate.agents.service_requests import RequestTemplate, ServiceRequest
from gate.errors import AgentFailure, Unmeasured
from gate.providers.exchange import Response
from gate.providers.http import Address, NoResponse, Unreachable
from gate.proxy.server import serving
from gate.records.config import Config
from gate.records.protocols import Session

_EXPORT_SECONDS = 8
"""OpenTelemetry's SDKs send a batch every five seconds."""
_UNLIMITED_SECONDS = 10**6


class ServiceAgent:
    """An `Agent` that posts each turn to a service. `port` is where the gate started it."""

    def __init__(self, config: Config, port: int | None = None) -> None:
        assert config.agent.service
        self._config, self._service = config, config.agent.service
        self._template = RequestTemplate(config.agent, port)
        self._in_flight: set[Address] = set()
        self._closed = False
        self._sends_spans: bool | None = None
        """Whether any wait for spans has succeeded. None before the first wait."""

    def converse(self, session: Session) -> None:
        if session.history and not self._service.sends("history"):
            advice = "put {{ history }} or {{ messages }} in it, or give the case `turns` instead"
            raise Unmeasured(f"the `body` of `http` leaves out the case's history; {advice}")
        exchange = Exchange(self._config, session)
        with serving(exchange, self._config.agent.serve) as addresses:
            while exchange.message is not None:
                request = self._template.fill(exchange.turn_message(addresses))
                response = self._post(request, session)
                reply = exchange.take_reports(read_reply(response, self._service))
                if self._config.agent.own_tools and self._sends_spans is not False:
                    began = time.monotonic()
                    arrived = exchange.activity.await_spans(_EXPORT_SECONDS)
                    self._sends_spans = arrived or bool(self._sends_spans)
                    session.extend_deadline(time.monotonic() - began)
                exchange.end_turn(reply)

    def close(self) -> None:
        self._closed = True
        for address in list(self._in_flight):
            address.close()

    def _post(self, request: ServiceRequest, session: Session) -> Response:
        # Each turn gets a new connection. The service could close a kept one as idle just as we
        # use it, and that would look like a crash.
        try:
            with contextlib.ExitStack() as stack:
                address = Address(request.url, request.headers)
                stack.callback(address.close)
                self._in_flight.add(address)
                stack.callback(self._in_flight.discard, address)
                return _post_within_deadline(address, request.body, session)
        except NoResponse as error:
            if self._closed or isinstance(error, Unreachable):
                raise Unmeasured(f"the agent's service is not running: {error}") from error
            raise AgentFailure("crashed", f"the service's answer broke off: {error}") from error


def _post_within_deadline(address: Address, body: bytes, session: Session) -> Response:
    """Post on another thread, and wait until the session's deadline, which may move meanwhile."""
    response: Future[Response] = Future()
    # A host that cannot be reached must show as such before the trial's time is up.
    to_connect = session.remaining() / 2

    def post() -> None:
        try:
            response.set_result(address.post(body, _UNLIMITED_SECONDS, to_connect))
        except Exception as error:  # noqa: BLE001
            response.set_exception(error)

    threading.Thread(target=post, daemon=True).start()
    while not response.done():
        wait([response], session.remaining())
    return response.result()
